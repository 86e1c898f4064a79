"""Who plays the seats that the learner does not."""

import functools

from handzoo import agents
from handzoo.agents.trained import Storable
from handzoo.agents.uniform import uniform
from handzoo.core.files import Tensors
from handzoo.envs.base.agent import Agent, FunctionPolicy, Mixture, PolicyAgent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.train.common.sections import joined, section
from handzoo.train.settings import POOL, SELF, Shared


class Opponents:
    """The learner's latest self, a pool of its past selves, or a fixed agent.

    Attributes:
        policy: The opponent. It stays one object, so a game in progress keeps the self that it drew.
        rival: The same, or None in self-play, where a learner may learn from every seat's moves.
    """

    def __init__(self, game: Game, settings: Shared) -> None:
        self._capacity = settings.pool_size if settings.opponent == POOL else 0
        self._past: list[Storable] = []
        self._latest: PolicyAgent = uniform
        self.policy: Agent
        if settings.opponent in (SELF, POOL):
            slots = self._capacity + 1
            players = tuple(FunctionPolicy(functools.partial(self._play, slot)) for slot in range(slots))
            self.policy = Mixture(players, (1 / slots,) * slots)
        else:
            self.policy = agents.load(settings.opponent, game)
        self.rival = None if settings.opponent == SELF else self.policy

    def update(self, latest: Storable, progress: float) -> None:
        """Selves join the pool at even intervals through training."""
        self._latest = latest
        if len(self._past) < progress * self._capacity:
            self._past.append(latest)

    def snapshot(self) -> Tensors:
        """The pool."""
        return joined(**{str(age): policy.tensors() for age, policy in enumerate(self._past)})

    def restore(self, tensors: Tensors, kind: type[Storable]) -> None:
        """Take the pool of a `snapshot`, whose members are of this class."""
        count = len({name.partition("/")[0] for name in tensors})
        self._past = [kind.from_tensors(section(tensors, str(age))) for age in range(count)]

    def _play(self, slot: int, observations: Observations, masks: Masks) -> Probabilities:
        """The latest self fills every slot that no past self has taken yet."""
        policy = self._past[slot] if slot < len(self._past) else self._latest
        return policy(observations, masks)
