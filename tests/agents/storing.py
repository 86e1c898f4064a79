import functools

import handzoo


@functools.cache
def any_card(game):
    return handzoo.evaluate("random", game, baselines=False)


def stored_copy(agent, game, folder):
    """The agent as a finished run gives it back."""
    with handzoo.Run(folder, game, greedy=False) as run:
        run.finish(agent, scorecard=any_card(game))
    return handzoo.agents.load(folder)
