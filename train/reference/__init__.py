"""The learner `reference`: it trains a near-optimal policy for Hit Me, and certifies it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handzoo.envs.base.agent import Agent
    from handzoo.envs.base.game import Game
    from handzoo.train.runs.run import Run


def learn(game: "Game", settings: dict[str, Any], seed: int, run: "Run") -> "Agent":
    """Train a reference, and write its certificate into the run's folder.

    Args:
        game: Any game of Hit Me whose exploitability can be bounded.
        settings: The keys of `ReferenceSettings`.
        seed: Fixes the first weights, the deals and the certificate's samples.
        run: Takes the curve and the checkpoints.

    Returns:
        The certified policy.

    Example:
        >>> from handzoo import configs
        >>> from handzoo.train.training import train
        >>> config = configs.load("hit_me_reference", overrides=["flags.max_hits=3"])
        >>> train(config, seed=0, folder="three_hits")  # doctest: +SKIP
    """
    # Checking a config imports this package, and must not need torch.
    from handzoo.train.reference.building import build

    return build(game, settings, seed, run)
