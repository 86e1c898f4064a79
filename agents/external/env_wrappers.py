"""Reads the wrappers around an env into a `Preprocessing`. What is not on these lists is refused."""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, vector, wrappers

from handzoo.agents.external.preprocessing import (
    Cast,
    Filter,
    Flatten,
    FrameStack,
    Normalise,
    Preprocessing,
    Seen,
    Select,
    Stage,
    UserFunction,
)
from handzoo.core.errors import HandzooError
from handzoo.envs.base.game import Game

LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib")

# By class name, in those libraries. These change neither observations nor actions.
HARMLESS = frozenset(
    {
        *("OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "Autoreset", "DictInfoToList"),
        *("Monitor", "VecMonitor", "RecordEpisodeStatistics", "VecCheckNan"),
        *("RewardWrapper", "VectorRewardWrapper", "NormalizeReward", "TransformReward", "ClipReward"),
        *("RenderCollection", "RecordVideo", "HumanRendering", "VecVideoRecorder"),
        *("Wrapper", "VectorWrapper"),  # A subclass that leaves step and reset alone.
    }
)
# A subclass that has any of these methods is no longer the library's wrapper.
STEPPING = frozenset(
    {
        *("step", "step_async", "step_wait", "reset"),
        *("observation", "observations", "action", "actions", "normalize_obs", "_normalize_obs"),
    }
)


def preprocessing_of(env: Any) -> Preprocessing:
    """What a Gymnasium env, a vector env or an SB3 `VecEnv` does to handzoo's observations."""
    kinds = _class_names(env)
    name = type(env).__name__
    if not (isinstance(env, gymnasium.Env | vector.VectorEnv) or "VecEnv" in kinds):
        raise HandzooError(f"env must be a Gymnasium env or a VecEnv, not a {name}.")
    if "VecEnvWrapper" in kinds or isinstance(env, gymnasium.Wrapper | vector.VectorWrapper):
        inner = env.venv if "VecEnvWrapper" in kinds else env.env
        if inner is None:
            raise HandzooError(f"This {name} wraps no env. Load it with its own load().")
        preprocessing = preprocessing_of(inner)
        _add_wrapper(preprocessing, env, inner)
        return preprocessing
    if _library_class(env) in ("DummyVecEnv", "SyncVectorEnv"):
        return _of_copies(env.envs)
    if kinds & {"SubprocVecEnv", "AsyncVectorEnv"}:
        raise HandzooError(
            f"The envs of a {name} are in other processes, where their wrappers cannot be read. "
            "Give env= one such env, made in this process, under the same wrappers."
        )
    if not type(env).__module__.startswith("handzoo."):
        raise HandzooError(
            f"{name} is not one of handzoo's envs, so what it shows the model is unknown. Give env= one of "
            "handzoo's, under wrappers that show the same, or play the model through agents.from_function."
        )
    return Preprocessing(game=env.game, is_dict=isinstance(space_of(env), spaces.Dict))


def space_of(env: Any) -> Any:
    """The space of one game's observations."""
    return env.single_observation_space if isinstance(env, vector.VectorEnv) else env.observation_space


def _class_names(env: Any) -> set[str]:
    """By name, since Stable-Baselines3 may not be installed."""
    return {kind.__name__ for kind in type(env).__mro__}


def _library_class(env: Any) -> str | None:
    """The name of the nearest class that says how it steps, or None if that class is a user's."""
    kind = next(each for each in type(env).__mro__ if vars(each).keys() & STEPPING)
    return kind.__name__ if kind.__module__.partition(".")[0] in LIBRARIES else None


def _add_wrapper(preprocessing: Preprocessing, wrapper: Any, inner: Any) -> None:
    name = type(wrapper).__name__
    known = _library_class(wrapper)
    if any("action_masks" in vars(each) for each in type(wrapper).__mro__):
        _require_legal_masks(wrapper)
        preprocessing.assumptions.append(f"{name} is taken to mask the illegal moves, and no others.")
    if known in HARMLESS:
        return
    if known == "VecNormalize":
        preprocessing.statistics[known] = wrapper.obs_rms if wrapper.norm_obs else None
        if wrapper.norm_obs:
            preprocessing.add(Normalise(wrapper, wrapper.clip_obs))
    elif known == "NormalizeObservation":
        preprocessing.statistics[known] = wrapper.obs_rms
        preprocessing.add(Normalise(wrapper))
    elif known == "VecExtractDictObs":
        preprocessing.add(Select(wrapper.key))
    elif known in ("VecFrameStack", "FrameStackObservation") and not preprocessing.stack:
        preprocessing.stack = _frame_stack(wrapper, inner)
        preprocessing.add(Cast(wrapper.observation_space))
    elif known == "VectorizeTransformObservation":
        _add_wrapper(preprocessing, wrapper.wrapper, inner)
    elif known == "TransformObservation":
        preprocessing.add(_transform(wrapper, space_of(inner)))
        if name == known or not type(wrapper).__module__.startswith("gymnasium."):
            preprocessing.assumptions.append(
                f"{name}'s function is taken to depend on the observation alone."
            )
    elif known is None and _only_maps_observations(wrapper):
        detached = copy.copy(wrapper)
        detached.env = _AbsentEnv(name, inner, preprocessing.game)
        preprocessing.add(UserFunction(detached.observation))
        preprocessing.assumptions.append(f"{name} is taken to depend on the observation alone.")
    else:
        raise _refusal(name)


def _refusal(name: str) -> HandzooError:
    return HandzooError(
        f"The env's wrapper {name} may change what the model sees or does, in a way that cannot be replayed. "
        "If it changes neither, give env= the same env without it. Otherwise play the model yourself, "
        "through agents.from_function or agents.from_actor."
    )


def _of_copies(envs: Sequence[Any]) -> Preprocessing:
    each = [preprocessing_of(env) for env in envs]
    first = each[0]
    if len({_layers(env) for env in envs}) > 1 and any(one.changes_values for one in each):
        raise HandzooError("The env's copies have different wrappers. Give env= the one to be scored with.")
    if len(envs) > 1 and first.statistics:
        raise HandzooError(
            "Each of the env's copies has a NormalizeObservation with statistics of its own. "
            "Give env= the one to be scored with."
        )
    if first.changes_values:
        first.add(Cast(envs[0].observation_space))
    return first


def _layers(env: Any) -> tuple[str, ...]:
    inner = _layers(env.env) if isinstance(env, gymnasium.Wrapper) else ()
    return (type(env).__qualname__, *inner)


def _transform(wrapper: Any, space: spaces.Space[Any]) -> Stage:
    if type(wrapper) is wrappers.FilterObservation and isinstance(space, spaces.Dict):
        return Filter(tuple(map(str, wrapper.filter_keys)))
    if type(wrapper) is wrappers.FlattenObservation and _has_only_boxes(space):
        return Flatten(space)
    function = wrapper.func
    return UserFunction(function, takes_batches=isinstance(wrapper, vector.VectorWrapper))


def _has_only_boxes(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Dict):
        return all(map(_has_only_boxes, space.values()))
    return isinstance(space, spaces.Box)


def _frame_stack(wrapper: Any, inner: Any) -> FrameStack:
    if isinstance(wrapper, wrappers.FrameStackObservation):
        # Gymnasium's "zero" padding is the space's `low` wherever that is above zero.
        padding = None if wrapper.padding_type == "reset" else wrapper.padding_value
        return FrameStack(wrapper.stack_size, axis=None, padding=padding)
    stacked = wrapper.stacked_obs
    is_dict = isinstance(inner.observation_space, spaces.Dict)
    parts = stacked.sub_stacked_observations.values() if is_dict else [stacked]
    axis, *other_axes = {part.stack_dimension for part in parts}
    if other_axes:
        raise _refusal("VecFrameStack, with several channel orders,")
    return FrameStack(stacked.n_stack, axis=axis, padding=_zeros(inner.observation_space))


def _zeros(space: Any) -> Seen:
    if isinstance(space, spaces.Dict):
        return {key: _zeros(inner) for key, inner in space.items()}
    return np.zeros(space.shape, space.dtype)


def _require_legal_masks(wrapper: Any) -> None:
    try:
        legal = wrapper.unwrapped.action_masks()
    except HandzooError:  # No game has begun.
        return
    if not np.array_equal(np.asarray(wrapper.action_masks(), bool).ravel(), legal.ravel()):
        raise _refusal(f"{type(wrapper).__name__}, whose masks are not the legal moves,")


def _only_maps_observations(wrapper: Any) -> bool:
    kind = type(wrapper)
    plain = gymnasium.ObservationWrapper
    return kind.step is plain.step and kind.reset is plain.reset and not hasattr(wrapper, "obs_rms")


class _AbsentEnv:
    """Stands for the env inside a wrapper. The real one is in some other game than the one being scored."""

    def __init__(self, wrapper_name: str, env: Any, game: Game | None) -> None:
        self.observation_space = env.observation_space
        self.action_space = env.action_space
        self.game = game
        self.unwrapped = self
        self._wrapper_name = wrapper_name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        raise _refusal(f"{self._wrapper_name}, which reads the env's {attribute},")
