import itertools
import json
import re
from pathlib import Path

import pytest

import handzoo
from handzoo import HandzooError, configs
from handzoo.train import settings, training
from handzoo.train.config import Config

CLEAN = 'game = "hit_me"\nbudget = 100_000\n\n[flags]\nmax_hits = 1  # ½\n\n[ppo]\nepochs = 3\n'


def written(tmp_path, text, name="mine.toml"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


def test_each_task_has_a_config_of_its_game_and_budget():
    tasks = {task.name: task for task in (*handzoo.suite("v0"), *handzoo.suite("v1"))}
    assert sorted(tasks) == configs.names()
    for (name, task), learner in itertools.product(tasks.items(), ("ppo", "mmd")):
        config = configs.load(name, learner)
        assert (config.name, config.make_game(), config.budget) == (name, task.game, task.budget)
        assert (config.opponent, config.reference) == ("self", task.reference)


def test_the_suite_holds_the_ten_published_rule_sets():
    house_rules = [{}, {"revive": False}, {"splits": False}, {"nubs": True}, {"nubs": True, "revive": False}]
    published = {
        handzoo.game("chopsticks", zombies=zombies, **flags)
        for flags in house_rules
        for zombies in (False, True)
    }
    assert published < {task.game for task in handzoo.suite("v0")}


@pytest.mark.parametrize("version", ["v0", "v1"])
def test_a_suite_never_changes(version):
    tasks = [
        {
            "name": task.name,
            "game": str(task.game),
            "metric": task.metric,
            "budget": task.budget,
            "reference": task.reference,
        }
        for task in handzoo.suite(version)
    ]
    assert tasks == json.loads((Path(__file__).parent / f"suite_{version}.json").read_text())
    with pytest.raises(HandzooError, match="Unknown suite 'v9'"):
        handzoo.suite("v9")


def test_the_configs_of_make_run_use_ppo():
    assert {configs.load(name).learner for name in ("chopsticks", "hit_me_one_hit", "hit_me")} == {"ppo"}


@pytest.mark.parametrize("mark, newline", [("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, mark, newline):
    clean = configs.load(written(tmp_path, CLEAN))
    assert (clean.name, clean.budget, clean.flags, clean.ppo.epochs) == ("mine", 100_000, {"max_hits": 1}, 3)
    assert configs.load(written(tmp_path, mark + CLEAN.replace("\n", newline))) == clean


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("budget", "budgit", "Unknown key 'budgit'. Did you mean 'budget'?"),
        ("epochs", "epoch", "Unknown [ppo] key 'epoch'. Did you mean 'epochs'?"),
        ("[ppo]", "[pop]", "Unknown key 'pop'. Did you mean 'ppo'?"),
        ("[ppo]\nepochs", "[mmd]\nepoks", "Unknown [mmd] key 'epoks'"),
        ("max_hits", "max_hit", "Did you mean 'max_hits'?"),
        ("max_hits = 1", "max_hits = 11", "max_hits must be a whole number from 1 to 10, not 11"),
        ("budget = 100_000", "", "budget is missing"),
        ("budget = 100_000", "epochs = 1", "epochs belongs in a learner's table, such as [ppo]"),
        ("epochs = 3", "budget = 5", "budget belongs at the top"),
        ("budget = 100_000", "budget = 1\nmax_hits = 2", "max_hits belongs in [flags]"),
        ("100_000", "'many'", "budget must be a whole number that is at least 1"),
        ("100_000", "100", "A budget of 100 decisions is too small"),
        ("= 3", "= 0", "ppo.epochs must be a whole number that is at least 1 and at most 1,000, not 0"),
        ("= 3", "= true", "ppo.epochs must be a whole number"),
        ("= 3", "= 2.5", "ppo.epochs must be a whole number"),
        ("epochs = 3", "learning_rate = nan", "ppo.learning_rate must be a number that is above 0"),
        ("epochs = 3", "hidden = [64, 0]", "ppo.hidden must be a list of 1 to 8 items, each a whole number"),
        ("epochs = 3", "optimizer = 'sgd'", "ppo.optimizer must be one of 'soap', 'adam', not 'sgd'"),
        ("epochs = 3", "stop_at = -1", "ppo.stop_at must be a whole number that is at least 1"),
        ("epochs = 3", "num_envs = 1_000_000\nsteps = 999", "num_envs × steps must be at most"),
        ("[flags]\nmax_hits = 1", "flags = 3", "flags must be a table, not 3"),
        ("\n[flags]", "mmd = 3\n[flags]", "mmd must be a table, not 3"),
        ("\n[flags]", "device = 'gpu'\n[flags]", "device must be 'cpu', 'cuda' or 'cuda:N', not 'gpu'"),
        ("\n[flags]", "learner = 'pppo'\n[flags]", "Unknown learner 'pppo'. Did you mean 'ppo'?"),
        ("\n[flags]", "random_start = true\n[flags]", "hit_me has no random_start"),
        ("\n[flags]", 'name = "\\u001b[2J"\n[flags]', "name must be from 1 to 100 printable characters"),
        ("\n[flags]", "extends = 'mine.toml'\n[flags]", "extends goes round in a circle"),
        ("\n[flags]", "extends = 'hit_mee'\n[flags]", "Did you mean 'hit_me'?"),
        ("[ppo]\nepochs = 3", "[settings]\nday = 2020-01-01", "settings.day must be"),
        ('"hit_me"', '"hitme"', "Unknown game 'hitme'. Did you mean 'hit_me'?"),
        ("[ppo]", "[ppo", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(HandzooError, match=f"mine.toml: .*{re.escape(message)}"):
        configs.load(written(tmp_path, CLEAN.replace(old, new)))


@pytest.mark.parametrize(
    "name, learner, lines, message",
    [
        ("chopstick", None, [], "Did you mean 'chopsticks'?"),
        ("no/such.toml", None, [], "There is no config file"),
        ("hit_me", "tabular", [], "too large for the tabular learner"),
        ("hit_me", "mmd", ["mmd.negamax=true"], "negamax needs two seats and nothing hidden"),
        ("hit_me", "mmd", ["mmd.episode_moves=5"], "episode_moves needs a game with a move limit"),
        ("chopsticks", None, ["budget"], "KEY=VALUE"),
        ("chopsticks", "tabular", ["opponent=lookahed"], "Did you mean 'lookahead'?"),
        ("chopsticks", "tabular", ["reference=solvd"], "Did you mean 'solved'?"),
        ("chopsticks", "no_such_module:learn", [], "There is no module 'no_such_module'"),
        ("chopsticks", "mmd", ["device=cuda:99"], "CUDA devices"),
    ],
)
def test_what_cannot_run_is_refused_before_any_work(tmp_path, name, learner, lines, message):
    with pytest.raises(HandzooError, match=re.escape(message)):
        training.train(configs.load(name, learner, lines), 0, tmp_path / "run")
    assert not any(tmp_path.iterdir())


def test_other_encodings_are_refused(tmp_path):
    with pytest.raises(HandzooError, match="Save it as UTF-8"):
        configs.load(written(tmp_path, CLEAN.encode("utf-16")))


def test_a_config_extends_another_key_by_key(tmp_path):
    written(tmp_path, "name = 'base'\n" + CLEAN + "steps = 7\n")
    child = written(tmp_path, "extends = 'mine.toml'\n[ppo]\nepochs = 5\n", "child.toml")
    config = configs.load(child, overrides=["flags.max_rank = 3", "opponent=pool", "budget=2e5"])
    assert (config.name, config.opponent, config.budget) == ("child", "pool", 200_000)
    assert (config.ppo.epochs, config.ppo.steps, config.flags) == (5, 7, {"max_hits": 1, "max_rank": 3})


def test_a_stored_config_is_complete():
    config = configs.load("chopsticks_zombies_nubs")
    again = Config.check(json.loads(json.dumps(config.record())))
    assert again.learner_settings() == config.learner_settings()
    assert again.flags == config.make_game().flags


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")
    keys = {key for model in (Config, *settings.LEARNERS.values()) for key in model.model_fields}
    assert {key for key in keys if f"`{key}`" not in page and f"`[{key}]`" not in page} == set()


def test_a_budget_that_an_inherited_stop_cuts_short_is_warned_of(tmp_path, recwarn):
    configs.load("hit_me_one_hit")
    configs.load("hit_me_one_hit", "mmd", ["budget=1e8"])
    configs.load("hit_me_one_hit", None, ["budget=1e8", "ppo.stop_at=5e7"])
    assert not recwarn
    child = written(tmp_path, "extends = 'hit_me_one_hit'\nbudget = 100_000_000")
    for arguments in ([child], ["hit_me_one_hit", None, ["budget=1e8"]]):
        with pytest.warns(UserWarning, match="ppo.stop_at = 6,000,000.*budget of 100,000,000"):
            configs.load(*arguments)


def test_a_tasks_reference_is_inherited_only_with_its_game(tmp_path):
    for task in handzoo.suite("v0"):
        assert configs.load(task.name).reference == task.reference
    child = written(tmp_path, "extends = 'hit_me_match'\nbudget = 100_000")
    assert configs.load(child).reference == "rule_of_thumb"
    assert configs.load(child, overrides=["reference=random"]).reference == "random"
    for config in (child, "hit_me_match"):
        assert configs.load(config, overrides=["flags.mode=running_total"]).reference is None
