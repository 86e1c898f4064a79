"""A virtual environment for each library whose pins must stay out of the main one."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).parents[2]


def python_with(library):
    """A Python that sees the library's requirements first, and then this environment's packages."""
    requirements = ROOT / "examples" / "requirements" / f"{library}.txt"
    folder = ROOT / f".venv-{library}"
    python = folder / "bin" / "python"
    stamp = folder / "installed.txt"
    wanted = f"{sys.prefix}\n{requirements.read_text()}"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        if not stamp.exists() or stamp.read_text() != wanted:
            venv.create(folder, symlinks=True)
            packages = Path(sysconfig.get_path("purelib", vars={"base": str(folder)}))
            (packages / "main.pth").write_text(
                f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
            )
            subprocess.run(
                [python, "-m", "pip", "install", "--quiet", "--no-compile", "-r", requirements], check=True
            )
            stamp.write_text(wanted)
    return python
