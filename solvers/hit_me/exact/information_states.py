"""The observations at a forest's decisions, written by the env's own code."""

from collections.abc import Iterator

import numpy as np

from handzoo.core.jit import kernel
from handzoo.envs.hit_me import observation
from handzoo.envs.hit_me.observation import write_observation
from handzoo.envs.hit_me.rules import HIDDEN, Rules, give, kind_of
from handzoo.solvers.hit_me.exact import standings
from handzoo.solvers.hit_me.exact.tree import Array, Forest, lane_count, new_path, replay

# Large enough to hide the cost of a call, and small enough to be still in the cache when the policy reads.
BATCH_ROWS = 8192


def batches(rules: Rules, forest: Forest, standing: Array) -> Iterator[tuple[Array, Array]]:
    """Observations of every information set, and the places of these in a flattened strategy."""
    step, width = BATCH_ROWS // (2 * rules.max_rank), observation.size(rules)
    lanes, path, states = lane_count(rules.max_rank), new_path(), standing.copy()
    for start in range(0, len(forest.nodes), step):
        stop = min(start + step, len(forest.nodes))
        rows = (stop - start) * 2 * rules.max_rank
        observations, places = np.empty((rows, width), np.float32), np.empty(rows, np.int64)
        count = _observe(rules, forest, start, stop, lanes, states, path, observations, places)
        yield observations[:count], places[:count]


def observation_at(rules: Rules, forest: Forest, node: int, lane: int) -> Array:
    """In the first round."""
    lanes, standing = lane_count(rules.max_rank), standings.state_at(rules, standings.first_key(rules))
    observations, places = np.empty((lanes, observation.size(rules)), np.float32), np.empty(lanes, np.int64)
    count = _observe(rules, forest, node, node + 1, lanes, standing, new_path(), observations, places)
    return np.asarray(observations[np.searchsorted(places[:count], node * lanes + lane)])


@kernel
def _observe(
    rules: Rules,
    forest: Forest,
    start: int,
    stop: int,
    lanes: int,
    states: Array,
    path: Array,
    observations: Array,
    places: Array,
) -> int:
    state, subgame, count = states[0], 0, 0
    for index in range(start, stop):
        while forest.starts[subgame + 1] <= index:
            subgame += 1
        first = forest.starts[subgame]
        replay(rules, state, forest.openings[subgame], forest.nodes[first:], index - first, path)
        for lane in range(2 * rules.max_rank + 1):
            if forest.nodes[index].left[lane]:
                give(rules, state, state.to_move, HIDDEN, lane - rules.max_rank)
                write_observation(rules, state, state.to_move, observations[count])
                state.gone[kind_of(rules, lane - rules.max_rank)] -= 1
                places[count] = index * lanes + lane
                count += 1
    return count
