"""Pictures of any game, and a window to show them in. pygame is imported only when one is asked for."""

import importlib
import sys

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.errors import require
from handzoo.envs.game import Game

FPS = 2

Frame = NDArray[np.uint8]  # (height, width, 3)


def picture(game: Game, state: np.void, viewer: int | None = None) -> Frame:
    """One state, showing only what `viewer` may see; None is an onlooker. A game has one size of picture."""
    require("pygame", "render")
    frame: Frame = importlib.import_module(f"handzoo.envs.{game.name}.drawing").draw(game, state, viewer)
    return frame


def show(frame: Frame, title: str) -> None:
    """Put a frame in this process's window, and leave it there long enough to be seen."""
    pygame = require("pygame", "render")
    image = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
    window = pygame.display.get_surface()
    if window is None or window.get_size() != image.get_size():
        window = pygame.display.set_mode(image.get_size())
    pygame.display.set_caption(title)
    pygame.event.pump()
    window.blit(image, (0, 0))
    pygame.display.flip()
    pygame.time.wait(1000 // FPS)


def close_window() -> None:
    if pygame := sys.modules.get("pygame"):
        pygame.display.quit()
