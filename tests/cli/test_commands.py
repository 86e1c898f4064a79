import json
import sys

import pytest

import handzoo
from handzoo.envs.base.catalog import game_classes


def test_solve_prints_one_json_object(run):
    status, out, _ = run("solve", "chopsticks", "--no-splits", "--zombies", "--max-moves", "50", "--json")
    assert status == 0
    assert json.loads(out) == handzoo.solve("chopsticks", splits=False, zombies=True, max_moves=50).to_dict()


def test_a_position_sets_the_number_of_players(run):
    figures = json.loads(run("solve", "chopsticks", "--position", "1+3 vs 0+2", "--json").out)
    assert (figures["value"], figures["plies"]) == (1, 1)
    assert [move["value"] for move in figures["moves"]] == [1, 0, -1]
    assert "shares first place among 2" in run("solve", "chopsticks", "--position", "3+4 vs 0+2 vs 0+1").out


@pytest.mark.parametrize("command", ["solve", "evaluate", "play"])
def test_help_lists_every_flag(run, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    out = run(command, "--help").out
    assert all(name.replace("_", "-") in out for kind in game_classes() for name in kind.declared_flags())


def test_an_agent_is_imported_from_the_working_folder(run, tmp_path, monkeypatch):
    code = "def first(observations, masks):\n    return (masks.cumsum(axis=1) == 1) * masks\n"
    (tmp_path / "my_own_agents.py").write_text(code)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    mine = json.loads(run("evaluate", "my_own_agents:first", "chopsticks", "--json").out)
    greedy = json.loads(run("evaluate", "random", "chopsticks", "--greedy", "--json").out)
    assert (mine["agent"], mine["play"], greedy["play"]) == ("my_own_agents:first", "sampled", "greedy")
    assert mine["figures"] == greedy["figures"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve chopstick", "Did you mean 'chopsticks'"),
        ("solve chopsticks --fingers 51", "from 2 to 50"),
        ("solve chopsticks --max-hits 2", "chopsticks flag 'max_hits'"),
        ("solve chopsticks --nubs --no-splits", "needs splits=True"),
        ("solve chopsticks --players 7", "too large"),
        ("solve chopsticks --position 1+3", "1+3 vs 0+2"),
        ("solve chopsticks --players 3 --position 1+3vs0+2", "3 pairs"),
        ("solve chopsticks --chart out.svg", "--chart is for hit_me"),
        ("solve hit_me --position 1+1vs1+1", "--position is for chopsticks"),
        ("evaluate solved", "name its game"),
        ("evaluate solved --zombies", "Name the game"),
        ("evaluate solved chopsticks --players 5 --fingers 6", "maximin"),
        ("evaluate random chopsticks --effort -1", "effort must be"),
        ("evaluate random chopsticks --exploiter nobody", "Unknown agent 'nobody'"),
        ("evaluate \x1b[2J[bold] chopsticks", r"\x1b[2J[bold]"),
        ("match solved random", "chopsticks or hit_me"),
        ("play", "name its game"),
        ("play --zombies", "Name the game"),
        ("play chopsticks --seat 2", "from 0 to 1"),
        ("play chopsticks --seed -1", "seed must be"),
        ("play hit_me --against maximin", "Unknown agent"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(run, arguments, message):
    status, out, err = run(*arguments.split())
    assert (status, out) == (2, "")
    assert message in err
    assert err.count("\n") == 1


def test_a_match_takes_its_game_from_a_run(run, zombies_run):
    flags = ["chopsticks", "--zombies", "--max-moves", "30"]
    for players in ([zombies_run, "solved"], ["solved", zombies_run]):
        outcome = run("match", *players, "--json")
        assert outcome.status == 0
        assert outcome.out == run("match", *players, *flags, "--json").out


def test_a_match_is_cross_play(run):
    table = json.loads(
        run("match", "lookahead", "random", "hit_me", "--max-rank", "2", "--max-hits", "1", "--json").out
    )
    assert table["names"] == ["lookahead", "random"]
    assert table["values"][0][1] == pytest.approx(-table["values"][1][0]) and table["values"][0][1] > 0.1
    assert "two or more" in run("match", "random", "hit_me").err
