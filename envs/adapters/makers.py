"""The functions of a module such as `NAME_v0`. They import the engine only when called."""

import dataclasses
from typing import TYPE_CHECKING, Any

from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.flags import true_or_false

if TYPE_CHECKING:
    from handzoo.envs.adapters.aec import TurnEnv
    from handzoo.envs.adapters.jax_env import JaxEnv
    from handzoo.envs.adapters.parallel import ParallelTurnEnv
    from handzoo.envs.base.game import Game
    from handzoo.envs.engine.batch import BatchEnv


@dataclasses.dataclass(frozen=True)
class Makers:
    game_id: str

    def game(self, game: "Game | None", flags: dict[str, Any]) -> "Game":
        return part(CATALOG[self.game_id].game).resolve(game, flags)  # type: ignore[no-any-return]

    def env(
        self,
        game: "Game | None" = None,
        *,
        render_mode: str | None = None,
        illegal: str = "forfeit",
        **flags: Any,
    ) -> "TurnEnv":
        """A PettingZoo AEC env in which an illegal move forfeits."""
        from handzoo.envs.adapters.aec import TurnEnv

        return TurnEnv(self.game(game, flags), render_mode=render_mode, illegal=illegal)

    def raw_env(self, game: "Game | None" = None, *, illegal: str = "raise", **options: Any) -> "TurnEnv":
        """`env`, but an illegal move raises."""
        return self.env(game, illegal=illegal, **options)

    def parallel_env(self, game: "Game | None" = None, **options: Any) -> "ParallelTurnEnv":
        """`env` as a PettingZoo parallel env, in which only the action of the seat to move counts."""
        from handzoo.envs.adapters.parallel import ParallelTurnEnv

        return ParallelTurnEnv(self.env(game, **options))

    def jax_env(
        self,
        game: "Game | None" = None,
        *,
        auto_reset: bool = False,
        random_start: bool = False,
        **flags: Any,
    ) -> "JaxEnv":
        """The game as pure functions, for `jax.jit`, `jax.vmap` and `lax.scan`."""
        from handzoo.envs.engine.batch import starting_rules

        require("jax", "jax")
        if (kind := CATALOG[self.game_id].jax) is None:
            raise HandzooError(f"{self.game_id} has no rules in JAX.")
        resolved, restarts = self.game(game, flags), true_or_false("auto_reset", auto_reset)
        return part(kind)(resolved, starting_rules(resolved, random_start), restarts)  # type: ignore[no-any-return]

    def batch_env(
        self,
        num_envs: int,
        *,
        game: "Game | None" = None,
        seed: int | None = None,
        illegal: str = "raise",
        random_start: bool = False,
        **flags: Any,
    ) -> "BatchEnv":
        """`num_envs` games stepped together, by the fastest batch that the game has. Training uses it too."""
        make, resolved = part(CATALOG[self.game_id].batch), self.game(game, flags)
        return make(resolved, num_envs, seed=seed, illegal=illegal, random_start=random_start)  # type: ignore[no-any-return]
