"""Scoring a language model, which is too slow or too dear to be asked at will.

A small game's positions are listed first, and the model is asked about each. A larger one gets a sample.
"""

import dataclasses
import hashlib
import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo import agents
from handzoo.agents.language.model import Answers, LanguageModel, language_model_in
from handzoo.agents.uniform import uniform
from handzoo.core.errors import HandzooError
from handzoo.core.progress import announce
from handzoo.envs import text
from handzoo.envs.base.agent import Agent, Greedy, PolicyAgent, parts_of
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.evaluation.matches import estimate, turns
from handzoo.evaluation.protocol import Request, gaps, scorer_for
from handzoo.evaluation.scorecard import UNKNOWN, Figure, Scores

MOST_PROMPTS = 20_000  # Replies, where each prompt is asked several times.
SAMPLED_POSITIONS = 400  # At an effort of 1.
FREQUENCIES = (
    "Each figure is exact for the frequencies of those replies, and so only sampled for the model, with no "
    "interval. blunder_rate is unbiased, as is the return in a game where no position comes twice. "
    "Exploitability is too high on average, since a best response also exploits the luck of the sample."
)


def score(request: Request, model: LanguageModel, greedy: bool) -> Scores:
    return (_in_full if _is_small(model, request.game) else _in_a_sample)(request, model, greedy)


def require_affordable(agent: Agent, game: Game) -> None:
    """For any use but its own scorecard, in which a model may be asked about every position."""
    for model in filter(None, map(language_model_in, parts_of(agent))):
        if model.samples:
            raise HandzooError(f"{model.name} gives only replies, so evaluate can score it only on its own.")
        if not _is_small(model, game):
            raise HandzooError(f"{_too_large(model, game)} Only evaluate can take a sample.")
        announce(f"{model.name} will be given at most {_positions(game):,} prompts.")


def _positions(game: Game) -> int:
    count = CATALOG[game.id].count_observations
    return int(part(count)(game)) if count else MOST_PROMPTS + 1


def _is_small(model: LanguageModel, game: Game) -> bool:
    return _positions(game) * (model.samples or 1) <= MOST_PROMPTS


def _too_large(model: LanguageModel, game: Game) -> str:
    return (
        f"Every position of {game} would take {model.name} over the limit of {MOST_PROMPTS:,} prompts. "
        f"A game with {text.wording(game).SMALLER} is small enough."
    )


@dataclasses.dataclass
class _Table(PolicyAgent):
    """Plays at random, and notes what it is asked, until it has been given its answers."""

    answers: dict[bytes, NDArray[np.float64]] = dataclasses.field(default_factory=dict)
    is_complete: bool = False
    game = None

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        keys = [row.tobytes() for row in observations]
        if not self.is_complete:
            self.answers.update(zip(keys, uniform(observations, action_masks), strict=True))
        return np.array([self.answers[key] for key in keys]).reshape(action_masks.shape)


def _in_full(request: Request, model: LanguageModel, greedy: bool) -> Scores:
    listed = dataclasses.replace(request, policy=(table := _Table()))
    (scorer := scorer_for(listed)).score(listed)
    observations = np.array([np.frombuffer(key, np.float32) for key in table.answers])
    answers = _asked(model, observations, request.seed)
    table.answers, table.is_complete = dict(zip(table.answers, answers.probabilities, strict=True)), True
    scores = scorer.score(dataclasses.replace(request, policy=Greedy(table) if greedy else table))
    if model.samples:
        figures = {
            name: each if name == "optimum" else _as_sampled(each) for name, each in scores.figures.items()
        }
        by_seat, answers.notes[:] = tuple(map(_as_sampled, scores.by_seat)), [*answers.notes, FREQUENCIES]
        scores = dataclasses.replace(scores, figures=figures, by_seat=by_seat)
    extra = {**scores.extra, "language_model": answers.facts}
    return dataclasses.replace(scores, notes=(*scores.notes, *answers.notes), extra=extra)


def _as_sampled(figure: Figure) -> Figure:
    return Figure("sampled", figure.value, None, None)


def _in_a_sample(request: Request, model: LanguageModel, greedy: bool) -> Scores:
    game, count = request.game, max(math.ceil(SAMPLED_POSITIONS * request.effort), 2)
    if "solved" not in agents.names(game) and request.given is None:
        raise HandzooError(f"{_too_large(model, game)} A sample needs solved play, which this game lacks.")
    if count * (model.samples or 1) > MOST_PROMPTS:
        raise HandzooError(f"{count:,} positions would take over {MOST_PROMPTS:,} prompts. Lower the effort.")
    observations, values = _priced_sample(request, count)
    distinct, which = np.unique(observations, axis=0, return_inverse=True)
    answers = _asked(model, distinct, request.seed)
    chances = answers.probabilities[which.ravel()]
    chances = np.eye(game.num_actions)[chances.argmax(axis=1)] if greedy else chances
    costs, (low, high) = np.nan_to_num(np.nanmax(values, axis=1, keepdims=True) - values), game.return_range
    regret = estimate((chances * costs).sum(axis=1), (0, high - low))
    at_random = (costs.sum(axis=1) / np.isfinite(values).sum(axis=1)).mean()
    note = (
        f"{_too_large(model, game)} So move_regret is what a move gives away, by action_values, at {count:,} "
        f"decisions drawn from the reference's own play. A random move gives away {at_random:.4f} there."
    )
    priced = " Those values are a network's estimates, whose own error is not in the interval."
    figures = {"move_regret": regret, **gaps(game, UNKNOWN), "vs_reference": UNKNOWN}
    notes = note + priced * (request.reference.kind != "exact"), *answers.notes
    return request.scores(figures, *notes, extra={"language_model": answers.facts})


def _priced_sample(request: Request, count: int) -> tuple[Observations, NDArray[np.float64]]:
    """Drawn from many episodes, so that two decisions seldom come from one."""
    game, reference = request.game, request.reference.policy
    played = turns(game, [reference] * game.players, 10 * count, request.seed)
    rng, keys, kept = (
        np.random.default_rng(request.seed),
        np.zeros(0),
        np.zeros((0, game.observation_size), np.float32),
    )
    for turn in played:  # Reservoir sampling, by the smallest random keys.
        keys, kept = np.append(keys, rng.random(len(turn.games))), np.concatenate([kept, turn.observations])
        keys, kept = keys[order := np.argsort(keys)[:count]], kept[order]
    against: Any = dataclasses.replace(request, policy=reference, effort=1.0)
    return kept, scorer_for(against, "action_values").action_values(against, kept)  # type: ignore[misc]


def _asked(model: LanguageModel, observations: Observations, seed: int) -> Answers:
    count = len(observations)
    each = f", {model.samples} times each: {count * model.samples:,} requests" if model.samples else ""
    announce(f"{model.name} will be given {count:,} prompts{each}.")
    prompts = sorted(json.dumps(model.messages(observation)) for observation in observations)
    digest = hashlib.sha256("\n".join(prompts).encode()).hexdigest()
    chances, facts, notes = model.answer(observations, seed)
    about = {"model": model.name, "prompts": count, "prompts_sha256": digest}
    return Answers(chances, about | facts, [*notes, f"The {count:,} prompts have the SHA-256 {digest[:16]}."])
