"""The functions of a module such as `NAME_v0`.

Importing `handzoo` registers them, so they import numba and the engine only when they are called.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.flags import true_or_false

if TYPE_CHECKING:
    from handzoo.envs.adapters.aec import TurnEnv
    from handzoo.envs.adapters.jax_env import JaxEnv
    from handzoo.envs.adapters.parallel import ParallelTurnEnv
    from handzoo.envs.base.game import Game
    from handzoo.envs.engine.batch import BatchEnv

Arguments = ParamSpec("Arguments")
Env = TypeVar("Env")

FLAGS_IN_DOCSTRING = "    **flags: The game's flags.\n"


@dataclasses.dataclass(frozen=True)
class Makers:
    """Makes the envs of the game with this id."""

    game_id: str

    def game(self, game: "Game | None", flags: dict[str, Any]) -> "Game":
        """`game`, which must be of this id, or else the game with these flags."""
        return self._game_class.resolve(game, flags)

    def env(
        self,
        game: "Game | None" = None,
        *,
        render_mode: str | None = None,
        illegal: str = "forfeit",
        **flags: Any,
    ) -> "TurnEnv":
        """A PettingZoo AEC env, in which an illegal move forfeits.

        Args:
            game: A `Game`, in place of the flags.
            render_mode: "ansi" for text, "rgb_array" for a picture or "human" for a window.
            illegal: What an illegal move does: "forfeit" or "raise".
            **flags: The game's flags.

        Returns:
            The env. Its agents are `player_0`, `player_1` and so on.

        Example:
            >>> from handzoo.envs import chopsticks_v0
            >>> env = chopsticks_v0.env(players=3)
            >>> env.reset(seed=0)
            >>> env.step(0)
            >>> env.agent_selection
            'player_1'
        """
        from handzoo.envs.adapters.aec import TurnEnv

        return TurnEnv(self.game(game, flags), render_mode=render_mode, illegal=illegal)

    def raw_env(
        self,
        game: "Game | None" = None,
        *,
        render_mode: str | None = None,
        illegal: str = "raise",
        **flags: Any,
    ) -> "TurnEnv":
        """A PettingZoo AEC env, in which an illegal move raises and changes nothing.

        Args:
            game: A `Game`, in place of the flags.
            render_mode: "ansi" for text, "rgb_array" for a picture or "human" for a window.
            illegal: What an illegal move does: "raise" or "forfeit".
            **flags: The game's flags.

        Returns:
            The env. Its agents are `player_0`, `player_1` and so on.

        Example:
            >>> from handzoo.envs import hit_me_v0
            >>> hit_me_v0.raw_env(players=2).possible_agents
            ['player_0', 'player_1']
        """
        return self.env(game, render_mode=render_mode, illegal=illegal, **flags)

    def parallel_env(
        self,
        game: "Game | None" = None,
        *,
        render_mode: str | None = None,
        illegal: str = "forfeit",
        **flags: Any,
    ) -> "ParallelTurnEnv":
        """A PettingZoo parallel env, in which only the action of the seat to move counts.

        Args:
            game: A `Game`, in place of the flags.
            render_mode: "ansi" for text, "rgb_array" for a picture or "human" for a window.
            illegal: What an illegal move does: "forfeit" or "raise".
            **flags: The game's flags.

        Returns:
            The env. One step of it is one move.

        Example:
            >>> from handzoo.envs import hit_me_v0
            >>> observations, infos = hit_me_v0.parallel_env().reset(seed=0)
            >>> observations["player_1"]["action_mask"].tolist()
            [1, 0]
        """
        from handzoo.envs.adapters.parallel import ParallelTurnEnv

        return ParallelTurnEnv(self.env(game, render_mode=render_mode, illegal=illegal, **flags))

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
        """Many games stepped together, by the fastest batch that the game has.

        Args:
            num_envs: The number of games. Their states and observations may take up to 2 GiB.
            game: A `Game`, in place of the flags.
            seed: The random seed for all the games.
            illegal: What an illegal move does: "raise" or "forfeit".
            random_start: Whether every game starts from a random position, in a game that has them.
            **flags: The game's flags.

        Returns:
            The batch. A finished game restarts in the step that ends it.

        Example:
            >>> from handzoo.envs import hit_me_v0
            >>> batch = hit_me_v0.batch_env(3, seed=0)
            >>> step = batch.reset()
            >>> batch.step([0, 1, 1]).player.tolist()
            [1, 1, 1]
        """
        make_batch = part(CATALOG[self.game_id].batch)
        batch: BatchEnv = make_batch(
            self.game(game, flags), num_envs, seed=seed, illegal=illegal, random_start=random_start
        )
        return batch

    def jax_env(
        self,
        game: "Game | None" = None,
        *,
        auto_reset: bool = False,
        random_start: bool = False,
        **flags: Any,
    ) -> "JaxEnv":
        """The game as pure functions, for `jax.jit`, `jax.vmap` and `lax.scan`. It needs the `[jax]` extra.

        Args:
            game: A `Game`, in place of the flags.
            auto_reset: Whether a finished game restarts in the step that ends it.
            random_start: Whether every game starts from a random position, in a game that has them.
            **flags: The game's flags.

        Returns:
            An env in the shape of Pgx's, with `init`, `step` and `observe`.

        Example:
            >>> from handzoo.envs import chopsticks_v0
            >>> chopsticks_v0.jax_env(players=3).observation_shape
            (30,)
        """
        from handzoo.envs.engine.games import starting_rules

        require("jax", "jax")
        env_class = CATALOG[self.game_id].jax
        if env_class is None:
            raise HandzooError(f"{self.game_id} has no rules in JAX.")
        resolved = self.game(game, flags)
        rules = starting_rules(resolved, random_start)
        env: JaxEnv = part(env_class)(resolved, rules, true_or_false("auto_reset", auto_reset))
        return env

    def publish(self, maker: Callable[Arguments, Env], module: str) -> Callable[Arguments, Env]:
        """One of these methods as a function of `module`, whose signature and docstring list the flags."""
        flags = self._game_class.declared_flags()

        @functools.wraps(maker)
        def function(*arguments: Arguments.args, **options: Arguments.kwargs) -> Env:
            return maker(*arguments, **options)

        # Pickle finds a function by these two names.
        function.__module__ = module
        function.__qualname__ = function.__name__

        signature = inspect.signature(maker)
        *options, _ = signature.parameters.values()  # The last is `**flags`.
        listed = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=flag.default)
            for name, flag in flags.items()
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*options, *listed])
        lines = "".join(f"    {name}: {flag.describe()}\n" for name, flag in flags.items())
        function.__doc__ = (inspect.getdoc(maker) or "").replace(FLAGS_IN_DOCSTRING, lines)
        return function

    @property
    def _game_class(self) -> "type[Game]":
        kind: type[Game] = part(CATALOG[self.game_id].game)
        return kind
