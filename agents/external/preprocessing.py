"""What an env's wrappers do to an observation on its way to a model, as functions of a batch.

Each stage takes the array library as `xp`: numpy to play, and torch to be exported with the network.
"""

import dataclasses
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces

from handzoo.core.errors import HandzooError
from handzoo.envs.base.game import Game

Array = Any  # Of numpy or of torch, with a row for each game.
Seen = Any  # An array, or a dict of them.
Stage = Callable[[Seen, ModuleType], Seen]


@dataclasses.dataclass(frozen=True)
class Select:
    """The array under one key."""

    key: str

    def __call__(self, seen: Seen, xp: ModuleType) -> Seen:
        return seen[self.key]


@dataclasses.dataclass(frozen=True)
class Filter:
    """Only these keys."""

    keys: tuple[str, ...]

    def __call__(self, seen: Seen, xp: ModuleType) -> Seen:
        return {key: seen[key] for key in self.keys}


@dataclasses.dataclass(frozen=True)
class Cast:
    """To the types of a space, as when an env gathers observations in a buffer."""

    space: Any

    def __call__(self, seen: Seen, xp: ModuleType) -> Seen:
        if isinstance(self.space, spaces.Dict):
            return {key: Cast(inner)(seen[key], xp) for key, inner in self.space.items()}
        return _cast(seen, self.space.dtype, xp)


@dataclasses.dataclass(frozen=True)
class Flatten:
    """`gymnasium.spaces.flatten`, for boxes and dicts of them."""

    space: Any

    def __call__(self, seen: Seen, xp: ModuleType) -> Seen:
        if isinstance(self.space, spaces.Dict):
            dtype = spaces.flatten_space(self.space).dtype
            parts = [_cast(Flatten(inner)(seen[key], xp), dtype, xp) for key, inner in self.space.items()]
            return xp.concatenate(parts, axis=1)
        return _cast(seen, self.space.dtype, xp).reshape(-1, spaces.flatdim(self.space))


@dataclasses.dataclass(frozen=True)
class Normalise:
    """By a wrapper's running statistics, as they stand at each call. It never updates them."""

    wrapper: Any  # Gymnasium's NormalizeObservation, or SB3's VecNormalize.
    clip: float | None = None

    def __call__(self, seen: Seen, xp: ModuleType) -> Seen:
        statistics = self.wrapper.obs_rms
        if isinstance(statistics, dict):
            return seen | {key: self._scaled(seen[key], each, xp) for key, each in statistics.items()}
        return self._scaled(seen, statistics, xp)

    def _scaled(self, array: Array, statistics: Any, xp: ModuleType) -> Array:
        deviation = np.sqrt(statistics.var + self.wrapper.epsilon)
        scaled = (array - xp.asarray(statistics.mean.copy())) / xp.asarray(deviation)
        if self.clip is not None:
            scaled = xp.clip(scaled, -self.clip, self.clip)
        return _cast(scaled, np.float32, xp)


@dataclasses.dataclass(frozen=True)
class UserFunction:
    """Someone's own numpy code. The exporter puts a trace of it in its place."""

    function: Callable[[Any], Any]
    takes_batches: bool = False

    def __call__(self, seen: Seen, xp: ModuleType) -> Seen:
        # Copies both ways: the function may write into its argument, or reuse one array for its results.
        seen = each_array(np.array, seen)
        if self.takes_batches:
            return self.function(seen)
        rows = [each_array(np.array, self.function(row)) for row in rows_of(seen)]
        return each_array(lambda *arrays: np.stack(arrays), *rows)


class FrameStack(NamedTuple):
    """A seat's latest observations, oldest first."""

    size: int
    axis: int | None  # The one along which frames are joined, or None for a new one after the rows.
    padding: Seen | None  # One frame, for the time before an episode. With None, its first frame is repeated.

    def joined(self, frames: Sequence[Seen], xp: ModuleType) -> Seen:
        if self.axis is None:
            return each_array(lambda *arrays: xp.stack(arrays, axis=1), *frames)
        return each_array(lambda *arrays: xp.concatenate(arrays, axis=self.axis), *frames)

    def padded(self, frame: Seen, is_there: Array, xp: ModuleType) -> Seen:
        def padded_array(array: Array, padding: Array) -> Array:
            rows = is_there.reshape(-1, *[1] * (array.ndim - 1))
            return xp.where(rows, array, xp.asarray(np.array(padding)))

        return frame if self.padding is None else each_array(padded_array, frame, self.padding)


@dataclasses.dataclass
class Preprocessing:
    """All that lies between one of handzoo's envs and a model. By default, nothing does."""

    game: Game | None = None  # That of the env, if one was given.
    is_dict: bool = False  # Whether the env gives the mask too, as the Gymnasium envs do.
    stages: list[Stage] = dataclasses.field(default_factory=list)
    stack: FrameStack | None = None
    after_stack: list[Stage] = dataclasses.field(default_factory=list)
    statistics: dict[str, Any] = dataclasses.field(default_factory=dict)  # By the name of their wrapper.
    assumptions: list[str] = dataclasses.field(default_factory=list)

    def __call__(
        self, observations: Array, masks: Array, history: Array, xp: ModuleType = np
    ) -> tuple[Seen, Array]:
        """What the model sees, and the next `history`.

        A row of `history` is a seat's latest observations, each followed by its mask, and oldest first.
        It is zeros when an episode begins, so a mask of zeros marks a frame from before that.
        """
        if self.game and tuple(observations.shape[1:]) != (self.game.observation_size,):
            raise HandzooError(
                f"This agent's env plays {self.game}, with observations of shape "
                f"{(self.game.observation_size,)}, not {tuple(observations.shape[1:])}. "
                "Was it trained on another game, or other flags?"
            )
        if self.stack is None:
            return self._frame(observations, masks, xp), history
        width = observations.shape[1]
        decision = xp.concatenate([observations, _cast(masks, np.float32, xp)], axis=1)
        length = decision.shape[1]
        history = xp.concatenate([history[:, length:], decision], axis=1)
        frames = []
        for place in reversed(range(self.stack.size)):
            recorded = history[:, place * length : (place + 1) * length]
            is_there = recorded[:, width:].sum(axis=1) > 0
            decision = xp.where(is_there[:, None], recorded, decision)
            frame = self._frame(decision[:, :width], _cast(decision[:, width:], np.int8, xp), xp)
            frames.append(self.stack.padded(frame, is_there, xp))
        return _through(self.after_stack, self.stack.joined(frames[::-1], xp), xp), history

    @property
    def history_size(self) -> int:
        if self.stack is None or self.game is None:
            return 0
        return self.stack.size * (self.game.observation_size + self.game.num_actions)

    @property
    def changes_values(self) -> bool:
        return bool(self.stages or self.stack)

    def add(self, stage: Stage) -> None:
        """Puts a stage after all that are there."""
        (self.after_stack if self.stack else self.stages).append(stage)

    def with_each_stage(self, change: Callable[[Stage], Stage]) -> Self:
        return dataclasses.replace(
            self, stages=list(map(change, self.stages)), after_stack=list(map(change, self.after_stack))
        )

    def _frame(self, observations: Array, masks: Array, xp: ModuleType) -> Seen:
        seen = {"observation": observations, "action_mask": masks} if self.is_dict else observations
        return _through(self.stages, seen, xp)


def each_array(function: Callable[..., Any], *seen: Seen) -> Seen:
    """`function` of the arrays that have the same place in each of `seen`."""
    if isinstance(seen[0], dict):
        return {key: each_array(function, *[each[key] for each in seen]) for key in seen[0]}
    return function(*seen)


def rows_of(seen: Seen) -> list[Any]:
    """What is seen in each game of a batch."""
    if not isinstance(seen, dict):
        return list(seen)
    columns = [rows_of(inner) for inner in seen.values()]
    return [dict(zip(seen, row, strict=True)) for row in zip(*columns, strict=True)]


def _through(stages: Sequence[Stage], seen: Seen, xp: ModuleType) -> Seen:
    for stage in stages:
        seen = stage(seen, xp)
    return seen


def _cast(array: Array, dtype: Any, xp: ModuleType) -> Array:
    return xp.asarray(array, dtype=getattr(xp, np.dtype(dtype).name))
