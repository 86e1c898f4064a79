"""Choosing a run's folder, so that no run ever overwrites or repeats another.

A folder is called NAME-LEARNER-seedN, or in a grid NAME-LEARNER-KEY=VALUE,KEY=VALUE-seedN, with -2, -3, ...
added if that is taken. Different configs can give the same such stem, so only the record inside says which
run a folder holds: its config, and the fingerprints of the user's code and agents.
"""

import collections
import contextlib
import dataclasses
import re
import shlex
import unicodedata
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError
from handzoo.core.files import PARTIAL
from handzoo.envs.base.game import Game
from handzoo.train.config import Config
from handzoo.train.runs.claims import Claim, is_claim_file
from handzoo.train.runs.fingerprints import Fingerprints, Origins

MAX_TITLE_BYTES = 150
MAX_WORD_BYTES = 40  # Of a grid's key or value.
MAX_LABELLED_BYTES = 220  # With a seed and a number, this stays within the 255 that file systems allow.
GRID_LABEL = re.compile(r"-[^-=]*=.*(?=-seed\d+$)")
FOLDER_NAME = re.compile(r"(?P<stem>.*-seed\d+)(?:-(?P<number>\d+))?")
MOVE_IT_AWAY = "Move that folder away to train it again."


class Identity(NamedTuple):
    """What must be the same for one run to go on from another, or to stand for it."""

    config: Mapping[str, Any]
    fingerprints: Fingerprints

    def setting_apart(self, wanted: "Identity", prefix: str = "") -> str | None:
        """A setting that differs, in words. An agent that both have a fingerprint of may have any path."""
        by_content = (self.fingerprints.keys() & wanted.fingerprints.keys()) - {"learner"}
        blanks = dict.fromkeys(by_content)
        return _difference({**self.config, **blanks}, {**wanted.config, **blanks}, prefix)

    def role_apart(self, wanted: "Identity") -> str | None:
        """A role whose fingerprints differ. One that either lacks, as before format 3, is not known to."""
        shared = (role for role in self.fingerprints if role in wanted.fingerprints)
        return next((role for role in shared if self.fingerprints[role] != wanted.fingerprints[role]), None)


def identity_of(config: Config) -> Identity:
    """That of a run which began now. It imports the user's code, and loads the user's agents."""
    return Identity(config.record(), Origins.of(config).findable_fingerprints(config.make_game()))


def identity_in(record: run_format.Record | run_format.StoredRun) -> Identity:
    """That of a run which has begun."""
    return Identity(record.config, record.fingerprints)


def run_folder(config: Config, seed: int, out: run_format.Folder, *, resume: bool = False) -> Path:
    """The folder in which to train `config` with `seed`.

    Args:
        config: What is to be trained.
        seed: The run's random seed.
        out: The folder that holds the runs' folders.
        resume: Whether to look for this run in `out`. Finding only runs of this name that have other
            settings or code, or that are damaged, is an error.

    Returns:
        A new, empty folder. With `resume`, the newest one that holds this run, or else an unused path.

    Example:
        >>> config = handzoo.configs.load("chopsticks", "tabular")
        >>> run_folder(config, 0, "numbered").name
        'chopsticks-tabular-seed0'
        >>> run_folder(config, 0, "numbered").name
        'chopsticks-tabular-seed0-2'
    """
    folders = RunFolders(Path(out))
    if not resume:
        return folders.make(config, seed)
    found = folders.search(config, seed)
    if found.match is not None:
        return found.match
    if found.damaged:
        raise HandzooError(f"{next(iter(found.damaged.values()))} {MOVE_IT_AWAY}")
    if (others := found.edited or found.namesakes) and not found.blank:
        require_same(others[0], identity_in(run_format.read_record(others[0])), identity_of(config))
    return folders.reserve(config, seed, found)


@dataclasses.dataclass
class Found:
    """The folders that might have held one run, by what they do hold. The newest come first."""

    match: Path | None = None
    blank: list[Path] = dataclasses.field(default_factory=list)
    edited: list[Path] = dataclasses.field(default_factory=list)  # This config's, with other fingerprints.
    namesakes: list[Path] = dataclasses.field(default_factory=list)  # Runs of this name, with any settings.
    damaged: dict[Path, str] = dataclasses.field(default_factory=dict)  # With what is wrong.


class RunFolders:
    """The runs' folders in `out`, listed once, and those that have been promised to runs since."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._by_stem: dict[str, dict[Path, int]] = collections.defaultdict(dict)  # With their numbers.
        self._relatives: dict[str, list[Path]] = collections.defaultdict(list)  # By stem, without any label.
        self._identities: dict[Path, Identity | None] = {}
        self._reserved: set[Path] = set()
        self._fingerprints: dict[tuple[Origins, Game], Fingerprints] = {}
        for folder in sorted(out.glob("*-seed*")):
            if name := FOLDER_NAME.fullmatch(folder.name):
                self._by_stem[_folded(name["stem"])][folder] = int(name["number"] or 1)
                self._relatives[_folded(GRID_LABEL.sub("", name["stem"]))].append(folder)

    def search(self, config: Config, seed: int, label: str = "") -> Found:
        """Look for this run. If it is found, a warning names each damaged folder that was passed over.

        Args:
            config: What is to be trained.
            seed: The run's random seed.
            label: What `grid_label` gives. A run that was stored under another label is found too.
        """
        found = Found()
        candidates = self._candidates(config, seed, label)
        for folder in candidates:
            if _is_blank(folder):
                found.blank.append(folder)
                continue
            try:
                record = run_format.read_record(folder)
            except HandzooError as error:
                if holds_a_run(folder):
                    found.damaged[folder] = str(error)
                continue
            if record.name == config.name:
                found.namesakes.append(folder)
        self._compare([*candidates, *self._relatives_of(config, seed)], config, found)
        if found.match is not None:
            for problem in found.damaged.values():
                warnings.warn(f"{problem} Using {found.match}, which is intact.", stacklevel=2)
        return found

    def reserve(self, config: Config, seed: int, found: Found, label: str = "") -> Path:
        """A blank or unmade folder for a run that was not found. No later call gets the same one."""
        folder = found.blank[0] if found.blank else self._next_unused(config, seed, label)
        self._reserved.add(folder)
        return folder

    def make(self, config: Config, seed: int) -> Path:
        """Make a new folder, even while other processes are making theirs."""
        self._out.mkdir(parents=True, exist_ok=True)
        while True:
            folder = self._next_unused(config, seed)
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                return folder

    def _compare(self, folders: list[Path], config: Config, found: Found) -> None:
        """The match is the first that holds this run. One with fingerprints wins over one without."""
        if not folders:
            return
        wanted = self._identity_of(config)
        matches = {}
        for folder in folders:
            held = self._identity_in(folder)
            if held is None or held.setting_apart(wanted):
                continue
            if held.role_apart(wanted):
                found.edited.append(folder)
            else:
                matches[folder] = len(held.fingerprints)
        found.match = max(matches, key=matches.__getitem__, default=None)

    def _identity_in(self, folder: Path) -> Identity | None:
        """Each record is read once, though every combination of a grid looks at it."""
        if folder not in self._identities:
            try:
                self._identities[folder] = identity_in(run_format.read_record(folder))
            except HandzooError:
                self._identities[folder] = None
        return self._identities[folder]

    def _identity_of(self, config: Config) -> Identity:
        """Each agent is loaded once, however many configs and seeds have it."""
        key = (Origins.of(config), config.make_game())
        if key not in self._fingerprints:
            self._fingerprints[key] = identity_of(config).fingerprints
        return Identity(config.record(), self._fingerprints[key])

    def _candidates(self, config: Config, seed: int, label: str) -> list[Path]:
        candidates = []
        stems = [_stem(config, seed, label)] if label else [_stem(config, seed), _ascii_stem(config, seed)]
        for stem in dict.fromkeys(stems):
            numbers = self._by_stem[_folded(stem)]
            candidates += sorted(numbers, key=numbers.__getitem__, reverse=True)
        return [folder for folder in candidates if folder not in self._reserved]

    def _relatives_of(self, config: Config, seed: int) -> list[Path]:
        """The folders of this name, learner and seed, under any label or none."""
        stems = dict.fromkeys([_stem(config, seed), _ascii_stem(config, seed)])
        return [folder for stem in stems for folder in self._relatives[_folded(stem)]]

    def _next_unused(self, config: Config, seed: int, label: str = "") -> Path:
        stem = _stem(config, seed, label)
        numbers = self._by_stem[_folded(stem)]
        number = max(numbers.values(), default=0) + 1
        folder = self._out / (stem if number == 1 else f"{stem}-{number}")
        numbers[folder] = number
        return folder


def lock(folder: Path, record: run_format.Record, resume: bool) -> Claim:
    """Take `folder` for a run.

    Args:
        folder: It must be missing or empty, unless `resume` is set.
        record: The run that is to be written there.
        resume: Whether the folder may hold this same run, unfinished.

    Returns:
        The claim, which lasts until it is released or the process dies.
    """
    _require_free(folder, record, resume)
    claim = Claim(folder)
    try:
        _require_free(folder, record, resume)  # Another process may have used it since the first look.
    except BaseException:
        claim.release()
        raise
    return claim


def grid_label(combination: Mapping[str, str]) -> str:
    """A grid's keys and values, as a folder's name shows them. A key loses its table's name."""
    settings = []
    for key, value in combination.items():
        shown_key = _safe(key.partition(".")[2] or key, kept=".")
        shown_value = _safe(value.replace(" ", ""), kept="+-.").strip("_")
        settings.append(f"{_shortened(shown_key, MAX_WORD_BYTES)}={_shortened(shown_value, MAX_WORD_BYTES)}")
    return ",".join(settings)


def holds_a_run(folder: Path) -> bool:
    """Whether a run has begun in `folder`, even one that has since lost its record."""
    return (folder / run_format.RECORD).exists() or (folder / run_format.CURVE).exists()


def require_same(folder: Path, held: Identity, wanted: Identity) -> None:
    """Refuse to resume the run in `folder` with another config, code or agent, and name what differs."""
    if difference := held.setting_apart(wanted):
        raise HandzooError(
            f"The run in {folder} has {difference}, so it cannot be resumed with these settings. "
            f"To go on under its own settings: handzoo train {shlex.quote(str(folder))} --resume. "
            "Or start a new run."
        )
    _require_same_fingerprints(folder, held, wanted)


def _require_same_fingerprints(folder: Path, held: Identity, wanted: Identity) -> None:
    role = held.role_apart(wanted)
    if role is None:
        return
    name = f" {held.config[role]}" if isinstance(held.config.get(role), str) else ""
    cause = (
        "its code, or a module that it imports, has been edited" if role == "learner" else "it has changed"
    )
    raise HandzooError(
        f"The run in {folder} was made with the {role}{name}, and {cause} since, "
        f"so the run cannot be resumed. Put the {role} back as it was, or start a new run."
    )


def _require_free(folder: Path, record: run_format.Record, resume: bool) -> None:
    if _is_blank(folder):
        return
    if not resume:
        raise HandzooError(
            f"{folder} is not empty, and a run overwrites nothing. Resume it, or choose another."
        )
    stored = run_format.read_record(folder)
    held = identity_in(stored)
    # A run that is opening knows all of its fingerprints, so one that it lacks has gone.
    wanted = Identity(record.config, dict.fromkeys(held.fingerprints, "") | record.fingerprints)
    facts = {"name", "learner", "seed", "game", "greedy", "budget"}
    difference = _difference(stored.model_dump(include=facts), record.model_dump(include=facts))
    if difference := difference or held.setting_apart(wanted, prefix="config."):
        raise HandzooError(
            f"The run in {folder} has {difference}, so it cannot be resumed with these settings. "
            "Start a new run instead."
        )
    _require_same_fingerprints(folder, held, wanted)
    if run_format.is_finished(folder):
        raise HandzooError(f"The run in {folder} has finished.")


def _stem(config: Config, seed: int, label: str = "") -> str:
    title = _shortened(_safe(f"{config.name}-{config.learner}", kept="+-"), MAX_TITLE_BYTES)
    if label:
        title = _shortened(f"{title}-{label}", MAX_LABELLED_BYTES)
    return f"{title}-seed{seed}"


def _safe(text: str, kept: str) -> str:
    """Letters, accents and digits of any script are kept too. All else could mean something in a path."""
    return "".join(each if unicodedata.category(each)[0] in "LMN" or each in kept else "_" for each in text)


def _shortened(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")


def _ascii_stem(config: Config, seed: int) -> str:
    """Runs that handzoo 0.1 stored have an underscore for each character outside ASCII."""
    title = re.sub(r"[^\w+-]", "_", f"{config.name}-{config.learner}", flags=re.ASCII)
    return f"{title[:MAX_TITLE_BYTES]}-seed{seed}"


def _folded(stem: str) -> str:
    """Some file systems tell neither cases nor encodings of an accent apart."""
    return unicodedata.normalize("NFC", stem).casefold()


def _is_blank(folder: Path) -> bool:
    """Nothing is there, or only what a run leaves when it is killed in its first moments."""
    if not folder.is_dir():
        return not folder.exists()
    return all(is_claim_file(path) or path.match(PARTIAL) for path in folder.iterdir())


def _difference(held: Mapping[str, Any], wanted: Mapping[str, Any], prefix: str = "") -> str | None:
    for key in {**held, **wanted}:
        old, new = held.get(key), wanted.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            if inner := _difference(old, new, f"{prefix}{key}."):
                return inner
        elif old != new and (key in held or key != "reference"):  # Format 1 did not record that.
            return f"{prefix}{key} = {old!r}, not {new!r}"
    return None
