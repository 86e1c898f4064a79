"""What a sweep decides, and does to folders, without Ray."""

import json
import socket

import filelock
import pytest

from handzoo.agents.stored import run_format
from handzoo.cli.app import main
from handzoo.core.errors import HandzooError
from handzoo.train.config import Config
from handzoo.train.runs.run import Run
from handzoo.train.sweeps import files
from handzoo.train.sweeps.files import pack, unpack
from handzoo.train.sweeps.sweep import plan, sweep


def config(**changes) -> Config:
    return Config.check(
        {"name": "task", "game": "chopsticks", "learner": "own:learn", "budget": 100} | changes
    )


def checkpointed(folder, steps=1, **changes):
    with Run(folder, "chopsticks", config=config(**changes).record(), resume=True) as run:
        for decisions in range(1, steps + 1):
            run.log(decisions, loss=1 / decisions)
            run.checkpoint(decisions, {"weights": [decisions]})
    return folder


def finished(folder):
    card = {"game": "chopsticks_v0", "flags": {}, "agent": "own"}
    (checkpointed(folder) / run_format.SCORECARD).write_text(json.dumps(card))
    (folder / run_format.CHECKPOINT).unlink()
    return folder


def test_each_config_gets_each_seed_once(tmp_path):
    jobs = plan([config(), config(name="other"), config()], [7, 8], tmp_path)
    assert [(job.config.name, job.seed) for job in jobs] == [
        ("task", 7),
        ("other", 7),
        ("task", 8),
        ("other", 8),
    ]


def test_two_configs_of_one_name_are_refused(tmp_path):
    with pytest.raises(HandzooError, match="its own name"):
        plan([config(), config(budget=200)], [0], tmp_path)


def test_changed_settings_get_a_folder_of_their_own_and_keep_it(tmp_path):
    old = finished(plan([config()], [0], tmp_path)[0].folder)
    new = plan([config(budget=200)], [0], tmp_path)[0].folder
    assert new != old
    checkpointed(new, budget=200)
    assert plan([config(budget=200)], [0], tmp_path)[0].folder == new
    assert plan([config()], [0], tmp_path)[0].folder == old


def test_a_finished_run_is_skipped_and_a_damaged_one_is_reported(tmp_path):
    good, damaged = (finished(job.folder) for job in plan([config()], [0, 1], tmp_path))
    (damaged / run_format.SCORECARD).write_text("{")
    first, second = sweep([config()], [0, 1], tmp_path)
    assert (first.status, first.job.folder) == ("skipped", good)
    assert second.status == "failed"
    assert "damaged" in second.to_dict()["error"]


@pytest.mark.parametrize("writes", range(4))
def test_a_copy_cut_short_anywhere_can_be_resumed(tmp_path, monkeypatch, writes):
    here, write = tmp_path / "here", files.write_atomically
    unpack(pack(checkpointed(tmp_path / "early")), here)
    later, allowed = pack(checkpointed(tmp_path / "later", steps=3)), iter(range(writes))

    def write_until_full(path, data):
        if next(allowed, None) is None:
            raise OSError("No space left on device")
        write(path, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
        patch.setattr(files, "write_atomically", write_until_full)
        unpack(later, here)
    with Run(here, "chopsticks", config=config().record(), resume=True) as run:
        assert run.restore().decisions == len(run_format.read_curve(here)) == 1


def test_a_finished_copy_replaces_the_checkpoint_and_is_never_overwritten(tmp_path):
    here, done = checkpointed(tmp_path / "here"), pack(finished(tmp_path / "done"))
    unpack(done, here)
    unpack(pack(checkpointed(tmp_path / "late", steps=3)), here)
    assert pack(here) == done


def test_a_copy_never_lands_on_another_run_or_on_one_in_training(tmp_path):
    here, other = checkpointed(tmp_path / "here"), pack(checkpointed(tmp_path / "other", budget=200))
    before = pack(here)
    with pytest.raises(HandzooError, match="budget = 100, not 200"):
        unpack(other, here)
    with filelock.FileLock(here / ".lock"), pytest.raises(HandzooError, match="another process"):
        unpack(before, here)
    assert pack(here) == before
    assert json.loads(before[run_format.RECORD])["config"]["budget"] == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--address", "ray://127.0.0.1:1"], "HOST:PORT"),
        (["--address", "nonsense"], "HOST:PORT"),
        (["--address", "127.0.0.1:1", "--jobs", "2"], "--jobs"),
        (["--learner", "tabular", "--set", "device=cuda:99"], "CUDA devices"),
        (["--effort", "0"], "effort must be"),
        (["--set", "budgte=5"], "Did you mean 'budget'"),
        (["--learner", "no_such_module:learn"], "no module 'no_such_module'"),
    ],
)
def test_a_mistake_is_refused_before_any_run_starts(tmp_path, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        main(["sweep", "chopsticks", "--seeds", "1", "--out", str(tmp_path), *arguments])
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_address_where_nothing_listens_is_refused_at_once(tmp_path):
    with socket.socket() as silent, pytest.raises(HandzooError, match="Cannot join a Ray cluster"):
        silent.bind(("127.0.0.1", 0))
        list(
            sweep(
                [config(learner="json:loads")], [0], tmp_path, address="{}:{}".format(*silent.getsockname())
            )
        )
