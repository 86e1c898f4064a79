"""Models of Stable-Baselines3 and sb3-contrib as agents, seeing what they saw in training."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces

from handzoo.agents.external.preprocessing import LIBRARIES, Preprocessing, Seen, preprocessing_of, space_of
from handzoo.agents.external.wrappers import UNWRAPPED, Memory, agent_of, evaluating, softmax_of
from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.flags import true_or_false
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Probabilities

GIVE_ENV = "Give from_sb3 the env that it was trained on, with its wrappers and their statistics, as env=."


def from_sb3(model: Any, *, env: Any = None, deterministic: bool = False) -> Agent:
    """Wrap a model, which sees observations through the wrappers of `env`, or else of its own env.

    `deterministic` is that of `model.predict`. A model that learns action values always plays its best move.
    """
    name, network = type(model).__name__, getattr(model, "policy", None)
    if network is None or not hasattr(network, "obs_to_tensor"):
        raise HandzooError(f"from_sb3 takes a Stable-Baselines3 model, not a {name}.")
    _require_stock_play(model)
    steps, last_seen = _steps_for(model, model.get_env() if env is None else env), model._last_obs
    if not _is_maskable(network):
        steps.assumptions.append(
            f"{name} knows no action masks. Where a move is illegal it is scored on its legal moves alone, "
            "though model.predict might play the illegal one."
        )
    greedy = true_or_false("deterministic", deterministic) or not hasattr(network, "get_distribution")

    def answer(seen: Seen, masks: Masks, memory: Memory) -> tuple[Probabilities, Memory]:
        with evaluating(network):
            inputs, _ = network.obs_to_tensor(_fitted(network.observation_space, seen))
            scores, memory = _scores(network, inputs, memory)
        scores = scores.cpu().double().numpy()
        if not greedy or scores.shape != masks.shape or np.isnan(scores).any():
            return softmax_of(scores, masks), memory
        return np.eye(masks.shape[1])[np.where(masks != 0, scores, -np.inf).argmax(axis=1)], memory

    check = None
    if last_seen is not None and not steps.changes_values:
        if steps.game:
            _require_genuine(last_seen, steps.game)
        elif UNWRAPPED in steps.assumptions:
            check = functools.partial(_require_genuine, last_seen)
    memory_size = 2 * int(np.prod(getattr(network, "lstm_hidden_state_shape", 0)))
    return agent_of(answer, steps, name, memory_size, greedy=greedy, check=check)


def _require_stock_play(model: Any) -> None:
    name, network = type(model).__name__, model.policy
    if not isinstance(model.action_space, spaces.Discrete) or model.action_space.start:
        raise HandzooError(f"This {name} acts in {model.action_space}, but moves are numbered from 0.")
    for owner, method in ((model, "predict"), (network, "predict"), (network, "_predict")):
        if getattr(owner, method).__module__.partition(".")[0] not in LIBRARIES:
            raise HandzooError(
                f"{type(owner).__name__} has a {method} of its own, so its probabilities are unknown. "
                "Play it through agents.from_actor."
            )
    if not any(
        hasattr(network, part) for part in ("get_distribution", "q_net", "quantile_net", "action_net")
    ):
        raise HandzooError(f"from_sb3 does not know how {name} plays. Play it through agents.from_actor.")


def _is_maskable(network: Any) -> bool:
    return any(kind.__name__ == "MaskableActorCriticPolicy" for kind in type(network).__mro__)


def _steps_for(model: Any, env: Any) -> Preprocessing:
    if env is None:
        return Preprocessing(
            is_dict=isinstance(model.observation_space, spaces.Dict), assumptions=[UNWRAPPED]
        )
    steps = preprocessing_of(env)
    if space_of(env) != model.observation_space:
        raise HandzooError(f"The env's observation space is not the model's. {GIVE_ENV}")
    if model.num_timesteps and (env is not model.get_env() or model._last_obs is None):
        steps.assumptions.append("The env is taken to have the wrappers that the model was trained under.")
    # An on-policy model keeps its last original observation only under VecNormalize, and saves it.
    was_normalised = hasattr(model, "rollout_buffer") and model._last_original_obs is not None
    is_checked_otherwise = model._last_obs is not None and not steps.changes_values
    if was_normalised and "VecNormalize" not in steps.statistics and not is_checked_otherwise:
        raise HandzooError(f"This model was trained under VecNormalize, which the env lacks. {GIVE_ENV}")
    for wrapper, statistics in steps.statistics.items():
        each = statistics.values() if isinstance(statistics, dict) else [statistics] * bool(statistics)
        if model.num_timesteps and any(one.count < 1 for one in each):
            raise HandzooError(f"The model is trained, but the env's {wrapper} has seen nothing. {GIVE_ENV}")
    return steps


def _require_genuine(last_seen: Seen, game: Game) -> None:
    """A model keeps its last observation, even when saved. It shows a wrapper that we were not told of."""
    rows: Any = last_seen.get("observation") if isinstance(last_seen, dict) else last_seen
    if np.shape(rows)[1:] != (game.observation_size,):
        return  # The first call says what is wrong with the shape.
    try:
        states = game.decode(rows)
        again, _ = game.look(states, np.arange(len(states)), np.zeros(len(states), np.int64))
    except HandzooError:
        again = np.full(np.shape(rows), np.nan)
    if not np.allclose(again, rows, atol=1e-3):
        raise HandzooError(
            f"The last observation that this model saw in training is not one of {game}, so it was trained "
            f"with other flags, or under a wrapper such as VecNormalize. {GIVE_ENV}"
        )


def _fitted(space: Any, seen: Seen) -> Seen:
    if isinstance(space, spaces.Dict):
        if not isinstance(seen, dict) or not set(space) <= set(seen):
            raise HandzooError(f"The model takes observations with the keys {list(space)}. {GIVE_ENV}")
        return {key: _fitted(space[key], seen[key]) for key in space}
    if isinstance(seen, dict):
        raise HandzooError(f"The model takes arrays, but this env gives dicts. {GIVE_ENV}")
    if space.shape != seen.shape[1:]:
        raise HandzooError(
            f"The model takes observations of shape {space.shape}, but these have {seen.shape[1:]}. "
            f"Was it trained on another game, or other flags? {GIVE_ENV}"
        )
    return seen


def _scores(network: Any, inputs: Any, memory: Memory) -> tuple[Any, Memory]:
    """Logits or action values, as the network's own `_predict` finds them."""
    if hasattr(network, "lstm_hidden_state_shape"):
        torch, (layers, _, width) = require("torch", "train"), network.lstm_hidden_state_shape
        held = torch.tensor(memory, device=network.device).reshape(-1, 2, layers, width).permute(1, 2, 0, 3)
        starts = torch.zeros(len(memory), device=network.device)
        distribution, states = network.get_distribution(inputs, tuple(held.contiguous()), starts)
        return distribution.distribution.logits, torch.stack(states).permute(2, 0, 1, 3).flatten(
            1
        ).cpu().numpy()
    if hasattr(network, "get_distribution"):
        return network.get_distribution(inputs).distribution.logits, memory
    if hasattr(network, "q_net"):
        return network.q_net(inputs), memory
    if hasattr(network, "quantile_net"):
        return network.quantile_net(inputs).mean(dim=1), memory
    return network.action_net(network.extract_features(inputs, network.features_extractor)), memory  # ARS
