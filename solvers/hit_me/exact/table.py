"""A strategy for every standing, with the links that lead from the cards on the table to its rows."""

from typing import NamedTuple

import numpy as np

from handzoo.envs.hit_me.rules import SIGNED_TOTAL, Rules
from handzoo.solvers.hit_me.arrays import Array
from handzoo.solvers.hit_me.exact.forest import ROOT, Forest

CERTAIN = 65_535  # A stored strategy holds the chance of a hit in these parts.
NOWHERE = -1


class StrategyTable(NamedTuple):
    """A *fork* is a node with a child at which someone decides. A card's lane is `card + max_rank`."""

    strategies: Array  # (tables, nodes, lanes)
    keys: Array  # Of the standings, as `standings.all_keys` gives them.
    table_of: Array  # By key.
    roots: Array  # By the opening's lanes as digits, or NOWHERE.
    fork_of: Array  # By node, or NOWHERE.
    movers: Array  # By fork.
    children: Array  # (forks, lanes): by the card drawn, with the middle lane for a hold


class Links(NamedTuple):
    """Those of one forest, with nodes counted from its own start."""

    roots: Array  # By subgame.
    is_fork: Array  # By node.
    movers: Array
    children: Array


def is_mirrored(rules: Rules) -> bool:
    """Whether swapping the colours changes nothing, so that only openings that start red are solved."""
    return rules.mode != SIGNED_TOTAL


def links_of(rules: Rules, forest: Forest) -> Links:
    """How the forest's nodes are joined, as indices into the whole forest."""
    nodes = forest.nodes
    roots = forest.starts[:-1]
    non_roots = np.flatnonzero(nodes["parent"] != ROOT)
    parents = (nodes["parent"] + np.repeat(roots, np.diff(forest.starts)))[non_roots]
    is_fork = np.zeros(len(nodes), np.bool_)
    is_fork[parents] = True
    children = np.full((is_fork.sum(), 2 * rules.max_rank + 1), NOWHERE, np.int32)
    children[is_fork.cumsum()[parents] - 1, nodes["card"][non_roots] + rules.max_rank] = non_roots
    return Links(roots, is_fork, nodes["mover"][is_fork], children)


def linked_table(
    rules: Rules, strategies: Array, keys: Array, table_of: Array, *, openings: Array, links: list[Links]
) -> StrategyTable:
    """A table whose nodes are those of some forests, one after another, under these openings."""
    starts = np.cumsum([0, *(len(each.is_fork) for each in links)]).tolist()
    roots = np.full((2 * rules.max_rank + 1,) * rules.players, NOWHERE, np.int64)
    roots[tuple(openings.T + rules.max_rank)] = np.concatenate(
        [each.roots + start for each, start in zip(links, starts, strict=False)]
    )
    children = [
        np.where(each.children == NOWHERE, NOWHERE, each.children + start)
        for each, start in zip(links, starts, strict=False)
    ]
    is_fork = np.concatenate([each.is_fork for each in links])
    return StrategyTable(
        strategies=strategies,
        keys=keys,
        table_of=table_of,
        roots=roots.ravel(),
        fork_of=np.where(is_fork, is_fork.cumsum(dtype=np.int32) - 1, NOWHERE),
        movers=np.concatenate([each.movers for each in links]),
        children=np.concatenate(children),
    )


def is_sound(rules: Rules, table: StrategyTable) -> bool:
    """Whether every link leads onward and within the table. The compiled look-up checks no bounds."""
    lanes = 2 * rules.max_rank + 1
    nodes = len(table.fork_of)
    forks = np.flatnonzero(table.fork_of != NOWHERE)
    return bool(
        table.strategies.shape[1:] == (nodes, lanes)
        and table.table_of.shape == table.keys.shape
        and table.roots.shape == (lanes**rules.players,)
        and table.movers.shape == forks.shape
        and table.children.shape == (len(forks), lanes)
        and np.array_equal(table.fork_of[forks], np.arange(len(forks)))
        and ((table.table_of >= 0) & (table.table_of < len(table.strategies))).all()
        and ((table.movers >= 0) & (table.movers < rules.players)).all()
        and ((table.roots >= NOWHERE) & (table.roots < nodes)).all()
        and ((table.children == NOWHERE) | (table.children > forks[:, None])).all()
        and (table.children < nodes).all()
    )
