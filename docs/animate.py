"""Rebuilds the animations on the games' pages: `python docs/animate.py [FOLDER]`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.envs.adapters.aec import TurnEnv
from handzoo.envs.render.canvas import CHALK, Canvas
from handzoo.envs.render.modes import picture

MILLISECONDS_A_MOVE = 1400


class Script(NamedTuple):
    env: TurnEnv
    options: dict[str, list[int]]  # Of `reset`.
    actions: list[int]


GAMES = {
    "chopsticks": Script(chopsticks_v0.raw_env(), {}, [0, 0, 2, 2, 1, 3, 5, 2, 3]),
    "chopsticks-nubs": Script(chopsticks_v0.raw_env(nubs=True), {}, [0, 7, 0, 2, 0, 1, 2, 3, 3, 3]),
    "hit-me": Script(
        hit_me_v0.raw_env(players=3),
        {"deck": [7, -3, 9, 2, 5, -4, -5, -8, 3, 6, -3, -4]},
        [1, 0, 1, 1, 1, 1, 0, 1, 0],
    ),
}


def captioned(env: TurnEnv, caption: str) -> Image.Image:
    table = picture(env.game, env.game_state[0], viewer=0)
    strip = Canvas(table.shape[1], 30)
    strip.text(CHALK, caption, (table.shape[1] / 2, 11), 25)
    return Image.fromarray(np.concatenate([table, strip.frame()]))


def frames(script: Script) -> Iterator[Image.Image]:
    env = script.env
    env.reset(seed=0, options=script.options)
    for action in script.actions:
        yield captioned(env, f"{env.agent_selection}: {env.game.describe_action(env.game_state[0], action)}")
        env.step(action)
    (winner,) = (agent for agent, reward in env.rewards.items() if reward > 0)
    yield captioned(env, f"{winner} wins")


def main(folder: Path) -> None:
    for name, script in GAMES.items():
        images = list(frames(script))
        # With one palette for every frame, the file stores only what changes.
        palette = Image.fromarray(np.concatenate(images)).quantize(96, Image.Quantize.FASTOCTREE)
        first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
        pauses = [MILLISECONDS_A_MOVE] * len(rest) + [2 * MILLISECONDS_A_MOVE]
        first.save(folder / f"{name}.gif", save_all=True, append_images=rest, duration=pauses, loop=0)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("images"))
