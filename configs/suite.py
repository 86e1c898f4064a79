"""Fixed tasks, so that two papers' figures compare. A published version never changes."""

import dataclasses
from typing import Any

from handzoo.core.errors import unknown
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.game import Game

__all__ = ["Task", "suite"]


@dataclasses.dataclass(frozen=True)
class Task:
    name: str  # Also that of the shipped config which trains on it.
    game: Game
    metric: str  # A key of the scorecard.
    budget: int  # Decisions by all seats.
    reference: str  # The opponent behind `vs_reference`, whatever has been solved since.

    @property
    def higher_is_better(self) -> bool:
        return self.metric in ("solved_rate", "vs_reference")


def suite(version: str = "v0") -> tuple[Task, ...]:
    if version not in _VERSIONS:
        raise unknown("suite", version, _VERSIONS)
    return _VERSIONS[version]


def _chopsticks(name: str, budget: int, metric: str = "solved_rate", **flags: Any) -> Task:
    game = make_game("chopsticks_v0", **flags)
    return Task(name, game, metric, budget, f"chopsticks_v0/{'solved' if game.players == 2 else 'maximin'}")


def _hit_me(name: str, budget: int, metric: str, reference: str, **flags: Any) -> Task:
    return Task(name, make_game("hit_me_v0", **flags), metric, budget, reference)


def _bounded(name: str, budget: int, reference: str, **flags: Any) -> Task:
    return _hit_me(name, budget, "exploitability", f"hit_me_v0-{reference}", **flags)


_VERSIONS = {
    "v0": (
        _chopsticks("chopsticks", 500_000),
        _chopsticks("chopsticks_no_revive", 500_000, revive=False),
        _chopsticks("chopsticks_no_splits", 500_000, splits=False),
        _chopsticks("chopsticks_nubs", 1_000_000, nubs=True),
        _chopsticks("chopsticks_nubs_no_revive", 1_000_000, nubs=True, revive=False),
        _chopsticks("chopsticks_zombies", 500_000, zombies=True),
        _chopsticks("chopsticks_zombies_no_revive", 500_000, zombies=True, revive=False),
        _chopsticks("chopsticks_zombies_no_splits", 500_000, zombies=True, splits=False),
        _chopsticks("chopsticks_zombies_nubs", 4_000_000, zombies=True, nubs=True),
        _chopsticks("chopsticks_zombies_nubs_no_revive", 4_000_000, zombies=True, nubs=True, revive=False),
        _chopsticks("chopsticks_ten_fingers", 4_000_000, fingers=10),
        _chopsticks("chopsticks_three_players", 2_000_000, "nash_conv", players=3),
        _hit_me("hit_me_one_player", 5_000_000, "regret", "optimum-1", players=1),
        _hit_me("hit_me_one_hit", 20_000_000, "exploitability", "cfr-1", max_hits=1),
        _hit_me("hit_me_two_hits", 10_000_000, "exploitability", "cfr-1", max_hits=2),
        _hit_me("hit_me", 20_000_000, "exploitability", "hit_me_v0-reference-1"),
        _hit_me("hit_me_four_players", 10_000_000, "vs_reference", "rule_of_thumb", players=4),
        _hit_me("hit_me_match", 10_000_000, "vs_reference", "rule_of_thumb", mode="match"),
        _hit_me("hit_me_running_total", 10_000_000, "vs_reference", "lookahead", mode="running_total"),
        _hit_me("hit_me_winner_deals", 10_000_000, "vs_reference", "rule_of_thumb", mode="winner_deals"),
    ),
    "v1": (
        _hit_me("v1_hit_me_one_hit", 20_000_000, "exploitability", "cfr-1", max_hits=1),
        _hit_me("v1_hit_me_two_hits", 5_000_000, "exploitability", "cfr-1", max_hits=2),
        _bounded("v1_hit_me", 10_000_000, "reference-1"),
        _bounded("v1_hit_me_match", 100_000_000, "match-1", mode="match"),
        _bounded("v1_hit_me_running_total", 10_000_000, "running-total-1", mode="running_total"),
        _bounded("v1_hit_me_winner_deals", 10_000_000, "winner-deals-1", mode="winner_deals"),
        _bounded("v1_hit_me_three_players", 10_000_000, "three-players-1", players=3),
        _bounded("v1_hit_me_four_players", 10_000_000, "four-players-1", players=4),
        _chopsticks("v1_chopsticks_ten_fingers", 6_000_000, fingers=10),
        dataclasses.replace(
            _chopsticks("v1_chopsticks_three_players", 6_000_000, "nash_conv", players=3),
            reference="chopsticks_v0/equilibrium-1",
        ),
    ),
}
TASKS = {task.name: task for tasks in _VERSIONS.values() for task in tasks}  # No two versions share a name.
