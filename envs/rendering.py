"""The render modes, which are the same in every face."""

import warnings
from typing import Any

import numpy as np

from handzoo.envs import drawing
from handzoo.envs.errors import require
from handzoo.envs.flags import one_of
from handzoo.envs.game import Game

RENDER_MODES = ("ansi", "human", "rgb_array")


def render_metadata(modes: tuple[str, ...] = RENDER_MODES) -> dict[str, Any]:
    return {"render_modes": list(modes), "render_fps": drawing.FPS}


def checked_mode(mode: object, modes: tuple[str, ...] = RENDER_MODES) -> str | None:
    checked: str | None = one_of("render_mode", mode, (None, *modes))
    if checked not in (None, "ansi"):
        require("pygame", "render")
    return checked


def render(mode: str | None, game: Game, state: np.void, viewer: int) -> Any:
    """The table as `viewer` sees it: as text, as a picture, or in a window."""
    if mode is None:
        return warnings.warn("render() does nothing without a render_mode.", stacklevel=3)
    if mode == "ansi":
        return game.describe(state, viewer)
    frame = drawing.picture(game, state, viewer)
    return drawing.show(frame, str(game)) if mode == "human" else frame


def close(mode: str | None) -> None:
    if mode == "human":
        drawing.close_window()
