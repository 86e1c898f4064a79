"""Numpy arrays that show themselves at a prompt and in Jupyter. They compute as plain arrays do."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import require

if TYPE_CHECKING:
    from handzoo.envs.base.game import Game

MOST_STATES_SHOWN = 4


class _ShownArray(np.ndarray[Any, Any]):
    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        """What is computed from it is a plain array or number."""
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain


class Picture(_ShownArray):
    """An RGB image of shape (height, width, 3), which Jupyter draws."""

    def _repr_png_(self) -> bytes | None:
        is_image = self.dtype == np.uint8 and self.shape[2:] == (3,) and self.size > 0
        if not is_image:  # A slice of a picture need not be one.
            return None
        pygame = require("pygame", "render")
        file = io.BytesIO()
        pygame.image.save(pygame.surfarray.make_surface(self.swapaxes(0, 1)), file, "picture.png")
        return file.getvalue()


class ShownState(np.void):  # type: ignore[misc]
    """One state, whose `repr` is the table in words. A numpy scalar can hold its game only in its dtype."""

    def __repr__(self) -> str:
        if self.dtype.metadata is None:
            return super().__repr__()
        game: Game = self.dtype.metadata["game"]
        return game.reveal(self)

    __str__ = __repr__


class ShownStates(_ShownArray):
    """An array of states, whose `repr` is the first few tables in words."""

    game: "Game | None" = None

    def __array_finalize__(self, source: object, /) -> None:
        if type(source) is ShownStates:
            self.game = source.game

    def __getitem__(self, key: Any, /) -> Any:
        plain = np.asarray(self)
        found = plain[key]
        if isinstance(key, str):  # One field.
            return found
        game = self._game_shown()
        if game is None or found.dtype != plain.dtype:
            return found
        if isinstance(found, np.void):
            return plain.view(np.dtype((ShownState, plain.dtype), metadata={"game": game}))[key]
        return shown_states(game, found)

    def __repr__(self) -> str:
        plain = np.asarray(self)
        game = self._game_shown()
        if game is None or self.ndim != 1:
            return repr(plain)
        parts = [f"{len(plain):,} {'state' if len(plain) == 1 else 'states'} of {game}"]
        for index, state in enumerate(plain[:MOST_STATES_SHOWN]):
            parts.append(f"[{index}]\n{game.reveal(state)}")
        if len(plain) > MOST_STATES_SHOWN:
            parts.append("...")
        return "\n".join(parts)

    __str__ = __repr__

    def __reduce__(self) -> tuple[Any, ...]:
        return shown_states, (self.game, np.asarray(self))

    def _game_shown(self) -> "Game | None":
        """None for a view of the states as something else, such as bytes."""
        return self.game if self.game is not None and self.dtype == self.game.state_dtype else None


def shown_states(game: "Game | None", states: NDArray[np.void]) -> NDArray[np.void]:
    """A view of `states` that knows its game."""
    shown = states.view(ShownStates)
    shown.game = game
    return shown
