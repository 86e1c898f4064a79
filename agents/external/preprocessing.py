"""What an env's wrappers do to an observation on its way to a model, as functions of a batch."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces, vector, wrappers

from handzoo.core.errors import HandzooError
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations

Seen = Any  # An array with a row for each game, or a dict of them.
Stage = Callable[[Seen], Seen]

# By class name, in Gymnasium and Stable-Baselines3. These change neither observations nor actions.
HARMLESS = frozenset(
    {
        *("OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "Autoreset", "DictInfoToList"),
        *("Monitor", "VecMonitor", "RecordEpisodeStatistics", "VecCheckNan"),
        *("RewardWrapper", "VectorRewardWrapper", "NormalizeReward", "TransformReward", "ClipReward"),
        *("RenderCollection", "RecordVideo", "HumanRendering", "VecVideoRecorder"),
        *("Wrapper", "VectorWrapper"),  # A subclass that leaves step and reset alone.
    }
)
STEPPING = ("step", "step_async", "step_wait", "reset", "observation", "observations", "action", "actions")
LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib")
MASKS = "{} is taken to mask the illegal moves, and no others."


class FrameStack(NamedTuple):
    size: int
    join: Callable[[Sequence[Any]], Any]
    repeats_first: bool  # In place of zeros, before an episode's first frame.


@dataclasses.dataclass
class Preprocessing:
    """It reads the wrappers' running statistics as they stand at each call, and never updates them."""

    game: Game | None = None  # None for an env that is not ours.
    is_dict: bool = False
    stages: list[Stage] = dataclasses.field(default_factory=list)
    stack: FrameStack | None = None
    after_stack: list[Stage] = dataclasses.field(default_factory=list)
    statistics: dict[str, Any] = dataclasses.field(default_factory=dict)  # By the name of their wrapper.
    assumptions: list[str] = dataclasses.field(default_factory=list)

    def __call__(self, observations: Observations, masks: Masks) -> Seen:
        if self.game and np.shape(observations)[1:] != (self.game.observation_size,):
            raise HandzooError(
                f"This agent's env plays {self.game}, with observations of shape "
                f"{(self.game.observation_size,)}, not {np.shape(observations)[1:]}. "
                "Was it trained on another game, or other flags?"
            )
        both = {"observation": observations, "action_mask": masks}
        return _through(self.stages, both if self.is_dict else observations)

    def stacked(self, observations: Observations, masks: Masks) -> Seen:
        """From a seat's latest frames, (n, size, …) and oldest first. An all-zero mask marks no frame."""
        assert self.stack
        rows, is_there = np.arange(len(masks)), np.asarray(masks.any(axis=2))
        frames = []
        for place in range(self.stack.size):
            shown = np.maximum(place, is_there.argmax(axis=1))
            frame = each_array(np.array, self(observations[rows, shown], masks[rows, shown]))
            if not self.stack.repeats_first:
                each_array(functools.partial(_blank, ~is_there[:, place]), frame)
            frames.append(frame)
        return _through(self.after_stack, _joined(self.stack.join, frames))

    @property
    def changes_values(self) -> bool:
        return bool(self.stages or self.stack)

    def add(self, stage: Stage) -> None:
        (self.after_stack if self.stack else self.stages).append(stage)


def preprocessing_of(env: Any) -> Preprocessing:
    """For a Gymnasium env, vector env or SB3 `VecEnv`. A wrapper that cannot be replayed is refused."""
    kinds = {kind.__name__ for kind in type(env).__mro__}
    if not (isinstance(env, gymnasium.Env | vector.VectorEnv) or "VecEnv" in kinds):
        raise HandzooError(f"env must be a Gymnasium env or a VecEnv, not a {type(env).__name__}.")
    if "VecEnvWrapper" in kinds or isinstance(env, gymnasium.Wrapper | vector.VectorWrapper):
        inner = env.venv if "VecEnvWrapper" in kinds else env.env
        if inner is None:
            raise HandzooError(f"This {type(env).__name__} wraps no env. Load it with its own load().")
        _replay(env, inner, steps := preprocessing_of(inner))
        return steps
    if kinds & {"DummyVecEnv", "SyncVectorEnv"}:
        return _of_copies(env.envs)
    if kinds & {"SubprocVecEnv", "AsyncVectorEnv"}:
        return _of_processes(env)
    steps = Preprocessing(is_dict=isinstance(space_of(env), spaces.Dict))
    if type(env).__module__.startswith("handzoo."):
        steps.game = env.game
    else:
        steps.assumptions.append(f"{type(env).__name__} is taken to show observations as handzoo's envs do.")
    return steps


def each_array(function: Callable[[Any], Any], seen: Seen) -> Seen:
    return (
        {key: each_array(function, seen[key]) for key in seen} if isinstance(seen, dict) else function(seen)
    )


def rows_of(seen: Seen) -> list[Any]:
    if not isinstance(seen, dict):
        return list(seen)
    return [dict(zip(seen, row, strict=True)) for row in zip(*map(rows_of, seen.values()), strict=True)]


def _replay(wrapper: Any, inner: Any, steps: Preprocessing) -> None:
    name = type(wrapper).__name__
    # The nearest class that says how it steps, so that a subclass is judged by what it really does.
    kind = next(each for each in type(wrapper).__mro__ if vars(each).keys() & set(STEPPING))
    known = kind.__name__ if kind.__module__.partition(".")[0] in LIBRARIES else None
    if any("action_masks" in vars(each) for each in type(wrapper).__mro__):
        _require_legal_masks(wrapper)
        steps.assumptions.append(MASKS.format(name))
    if known in HARMLESS:
        return
    if known == "VecNormalize":
        steps.statistics[known] = wrapper.obs_rms if wrapper.norm_obs else None
        steps.add(wrapper.normalize_obs)
    elif known == "NormalizeObservation":
        steps.statistics[known] = wrapper.obs_rms
        steps.add(functools.partial(_normalised, wrapper.obs_rms, wrapper.epsilon))
    elif known == "VecExtractDictObs":
        steps.add(lambda seen, key=wrapper.key: seen[key])  # type: ignore[misc]
    elif known in ("VecFrameStack", "FrameStackObservation") and not steps.stack:
        steps.stack = _frame_stack(wrapper)
    elif known == "VectorizeTransformObservation":
        _replay(wrapper.wrapper, inner, steps)
    elif known == "TransformObservation":
        steps.add(_transform(wrapper, space_of(inner)))
        if type(wrapper) is kind or not type(wrapper).__module__.startswith("gymnasium."):
            steps.assumptions.append(f"{name}'s function is taken to depend on the observation alone.")
    elif known is None and _only_maps_observations(wrapper):
        steps.add(functools.partial(_row_by_row, _detached(wrapper, inner, steps.game).observation))
        steps.assumptions.append(f"{name} is taken to depend on the observation alone.")
    else:
        raise _refusal(name)


def _refusal(name: str) -> HandzooError:
    return HandzooError(
        f"The env's wrapper {name} may change what the model sees or does, in a way that cannot be replayed. "
        "If it changes neither, give env= the same env without it. Otherwise play the model yourself, "
        "through agents.from_function or agents.from_actor."
    )


def _of_copies(envs: Sequence[Any]) -> Preprocessing:
    first = preprocessing_of(envs[0])
    if len({str(env) for env in envs}) > 1 and any(preprocessing_of(env).changes_values for env in envs):
        raise HandzooError("The env's copies have different wrappers. Give env= the one to be scored with.")
    if len(envs) > 1 and first.statistics:
        raise HandzooError(
            "Each of the env's copies has a NormalizeObservation with statistics of its own. "
            "Give env= the one to be scored with."
        )
    if first.changes_values:  # The copies' observations are gathered in buffers of their space's type.
        first.add(functools.partial(_cast, envs[0].observation_space))
    return first


def _of_processes(env: Any) -> Preprocessing:
    steps = Preprocessing(is_dict=isinstance(space_of(env), spaces.Dict))
    if env.closed:
        steps.assumptions.append(f"The closed {type(env).__name__} is taken to have changed no observation.")
        return steps
    for described in (env.env_method if hasattr(env, "env_method") else env.call)("__str__"):
        # As in <Monitor<Env<its id>>>, or <Monitor<Env instance>>.
        names = described.split("<")[1 : -1 if " instance>" in described else -2]
        steps.assumptions = [MASKS.format("ActionMasker")] * ("ActionMasker" in names)
        if unknown := [name for name in names if name not in {*HARMLESS, "ActionMasker"}]:
            raise HandzooError(
                f"The wrapper {unknown[0]} is in another process. Give env= one such env, made in this one."
            )
    return steps


def _transform(wrapper: Any, space: spaces.Space[Any]) -> Stage:
    if isinstance(wrapper, vector.VectorWrapper):
        return wrapper.func  # type: ignore[attr-defined, no-any-return]
    if type(wrapper) is wrappers.FilterObservation:  # Its function serves a batch too.
        return wrapper.func
    if type(wrapper) is wrappers.FlattenObservation:
        return functools.partial(_flattened, space)
    return functools.partial(_row_by_row, wrapper.func)


def _frame_stack(wrapper: Any) -> FrameStack:
    if isinstance(wrapper, wrappers.FrameStackObservation):
        if wrapper.padding_type not in ("reset", "zero"):
            raise _refusal("FrameStackObservation, with a padding of its own,")
        join = functools.partial(np.stack, axis=1)
        return FrameStack(wrapper.stack_size, join, wrapper.padding_type == "reset")
    stacked = wrapper.stacked_obs
    (axis, *others) = {each.stack_dimension for each in _parts(stacked)}
    if others:
        raise _refusal("VecFrameStack, with several channel orders,")
    return FrameStack(stacked.n_stack, functools.partial(np.concatenate, axis=axis), False)


def _parts(stacked: Any) -> list[Any]:
    return list(getattr(stacked, "sub_stacked_observations", {"": stacked}).values())


def _require_legal_masks(wrapper: Any) -> None:
    try:
        legal = wrapper.unwrapped.action_masks()
    except (HandzooError, AttributeError):  # No game has begun, or the env is not ours.
        return
    if not np.array_equal(np.asarray(wrapper.action_masks(), bool).ravel(), legal.ravel()):
        raise _refusal(f"{type(wrapper).__name__}, whose masks are not the legal moves,")


def _only_maps_observations(wrapper: Any) -> bool:
    kind, plain = type(wrapper), gymnasium.ObservationWrapper
    return kind.step is plain.step and kind.reset is plain.reset and not hasattr(wrapper, "obs_rms")


class _Absent:
    """Stands for the env inside a wrapper. The real one is in some other game than the one being scored."""

    def __init__(self, name: str, env: Any, game: Game | None) -> None:
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.unwrapped, self.game, self._name = self, game, name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        raise _refusal(f"{self._name}, which reads the env's {attribute},")


def _detached(wrapper: Any, inner: Any, game: Game | None) -> Any:
    alone = copy.copy(wrapper)
    alone.env = _Absent(type(wrapper).__name__, inner, game)
    return alone


def space_of(env: Any) -> Any:
    return env.single_observation_space if isinstance(env, vector.VectorEnv) else env.observation_space


def _through(stages: Sequence[Stage], seen: Seen) -> Seen:
    return functools.reduce(lambda so_far, stage: stage(so_far), stages, seen)


def _joined(join: Callable[[Sequence[Any]], Any], parts: Sequence[Any]) -> Seen:
    if isinstance(parts[0], dict):
        return {key: _joined(join, [part[key] for part in parts]) for key in parts[0]}
    return join(parts)


def _row_by_row(function: Callable[[Any], Any], seen: Seen) -> Seen:
    # Copies both ways: the function may write into its argument, or reuse one array for its results.
    rows = rows_of(each_array(np.array, seen))
    return _joined(np.array, [each_array(np.array, function(row)) for row in rows])


def _blank(rows: Any, array: Any) -> None:
    array[rows] = 0


def _cast(space: Any, seen: Seen) -> Seen:
    if isinstance(space, spaces.Dict):
        return {key: _cast(space[key], seen[key]) for key in space}
    return np.asarray(seen, space.dtype)


def _flattened(space: Any, seen: Seen) -> Seen:
    """`spaces.flatten`, a batch at a time where it can be."""
    if isinstance(space, spaces.Dict):
        return np.concatenate([_flattened(space[key], seen[key]) for key in space], axis=1)
    if isinstance(space, spaces.Box):
        return np.asarray(seen, space.dtype).reshape(len(seen), -1)
    return _row_by_row(functools.partial(spaces.flatten, space), seen)


def _normalised(statistics: Any, epsilon: float, seen: Seen) -> Seen:
    return np.float32((seen - statistics.mean) / np.sqrt(statistics.var + epsilon))
