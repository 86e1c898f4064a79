"""A finished run, with what a comparison must know of it."""

from typing import NamedTuple

from handzoo.agents.importing import names_code
from handzoo.agents.stored.run_format import StoredRun
from handzoo.evaluation.scorecard import Scorecard

FINGERPRINT_SHOWN = 8  # Characters.


class Scored(NamedTuple):
    """A finished run and its scorecard."""

    run: StoredRun
    card: Scorecard
    is_published: bool = False

    @property
    def reference(self) -> str:
        """The reference's id. A user's agents can share an id, so theirs come with a fingerprint."""
        fingerprint = self.run.fingerprints.get("reference")
        name = self.card.scores.reference_id
        return f"{name}@{fingerprint[:FINGERPRINT_SHOWN]}" if fingerprint else name


def has_our_config(run: StoredRun) -> bool:
    """Whether `handzoo train` made the run, with any learner. A loop of a user's own may keep any config."""
    return {"game", "opponent", "learner"} <= set(run.config) and run.config["learner"] == run.learner


def has_our_learner(run: StoredRun) -> bool:
    """Whether one of handzoo's learners made the run. They count their decisions as they play them."""
    return has_our_config(run) and not names_code(run.learner) and "learner" not in run.fingerprints


def decisions_used(run: StoredRun) -> int | None:
    """For a user's learner, the larger of what it logged and what was counted on its envs."""
    if has_our_learner(run):
        return run.decisions
    return max(run.decisions or 0, run.counted_decisions or 0) or None


def is_self_reported(run: StoredRun) -> bool:
    """Whether the decisions that it used rest on the learner's own word."""
    if has_our_learner(run):
        return False
    return not run.counted_decisions or run.counted_decisions < (run.decisions or 0)


def is_past_budget(run: StoredRun) -> bool:
    """Whether it used more decisions than its budget."""
    return run.budget is not None and (decisions_used(run) or 0) > run.budget


def allowance(run: StoredRun) -> int | None:
    """The budget at which a run is compared.

    One of our learners is held to its `stop_at`, and a run that states no budget has that of what it used.
    """
    if run.budget is None:
        return decisions_used(run)
    tables = [table for table in run.config.values() if isinstance(table, dict) and has_our_learner(run)]
    stops: list[int] = [table["stop_at"] for table in tables if isinstance(table.get("stop_at"), int)]
    return min([run.budget, *stops])
