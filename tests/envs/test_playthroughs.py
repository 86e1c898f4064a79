"""Committed games, with each seat's view, so that any change of behaviour is a readable diff.

`python -m tests.envs.test_playthroughs` writes them again. A change to rules, rewards, actions or
observations needs a new version of the game instead.
"""

import random
import textwrap
from collections.abc import Iterator
from pathlib import Path

import pytest

from handzoo.envs import chopsticks_v0, hit_me_v0
from tests.envs.playing import is_over, legal, step

FOLDER = Path(__file__).with_name("playthroughs")
SMALL = {"max_rank": 3, "max_hits": 1}
GAMES = {
    "chopsticks": (chopsticks_v0, {}),
    "chopsticks_nubs_zombies": (chopsticks_v0, {"nubs": True, "zombies": True, "max_moves": 12}),
    "chopsticks_three_players": (chopsticks_v0, {"players": 3, "suicide": True, "swap": True, "fingers": 3}),
    "hit_me": (hit_me_v0, {}),
    "hit_me_one_player": (hit_me_v0, {"players": 1, "max_rank": 3, "mode": "match", "rounds": 2}),
    "hit_me_match": (hit_me_v0, SMALL | {"mode": "match"}),
    "hit_me_running_total": (hit_me_v0, SMALL | {"mode": "running_total"}),
    "hit_me_signed_total": (hit_me_v0, SMALL | {"mode": "signed_total"}),
    "hit_me_winner_deals": (hit_me_v0, SMALL | {"mode": "winner_deals", "players": 3}),
}


def view_lines(env) -> Iterator[str]:
    for seat, agent in enumerate(env.possible_agents):
        numbers = " ".join(f"{value:.3g}" for value in env.observe(agent)["observation"])
        yield f"{agent} may play {legal(env, agent)}, and sees"
        yield textwrap.indent(env.unwrapped.game.describe(env.game_state[0], seat), "  ")
        yield textwrap.fill(numbers, 110, initial_indent="    observation: ", subsequent_indent=" " * 6)
        yield from (f"    {name}: {value.tolist()}" for name, value in env.infos[agent].items())


def playthrough(module, flags: dict) -> str:
    env, rng = module.raw_env(**flags), random.Random(5)
    env.reset(seed=0)
    game = env.unwrapped.game
    lines = [f"{game.id} {game.flags}", "", *view_lines(env)]
    while not is_over(env):
        action = rng.choice(legal(env))
        move = f"{env.agent_selection} plays {action}: {game.describe_action(env.game_state[0], action)}"
        rewards = ", ".join(f"{reward:g}" for reward in step(env, action))
        lines += ["", f"## {move}. Rewards: {rewards}", *view_lines(env)]
    return "\n".join([*lines, "", "terminated" if any(env.terminations.values()) else "truncated", ""])


@pytest.mark.parametrize("name", GAMES)
def test_the_game_plays_as_committed(name):
    assert playthrough(*GAMES[name]) == (FOLDER / f"{name}.txt").read_text("utf-8")


if __name__ == "__main__":
    for name, variant in GAMES.items():
        (FOLDER / f"{name}.txt").write_text(playthrough(*variant), "utf-8")
