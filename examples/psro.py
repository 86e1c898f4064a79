"""PSRO (Lanctot et al., 2017) with exact responses, on a small deck of Hit Me. It needs scipy."""

import numpy as np
from scipy.optimize import linprog

import handzoo
from handzoo import agents

game = handzoo.game("hit_me", max_rank=3, max_hits=1)
populations = [[agents.load("random", game)], [agents.load("random", game)]]
returns = {}  # To player_0, by the indices of the two policies in their populations.


def maximin(matrix):
    """The mixture of rows that does best against its worst column. The last variable is its value."""
    rows, columns = matrix.shape
    beats_value = {"A_ub": np.c_[-matrix.T, np.ones(columns)], "b_ub": np.zeros(columns)}
    sums_to_one = {"A_eq": [[1] * rows + [0]], "b_eq": [1]}
    bounds = [(0, 1)] * rows + [(-1, 1)]
    return linprog([0] * rows + [-1], **beats_value, **sums_to_one, bounds=bounds).x[:-1]


for size in range(1, 200):
    for i, j in np.ndindex(size, size):
        if (i, j) not in returns:
            returns[i, j] = handzoo.payoffs([populations[0][i], populations[1][j]], game)[0].value
    matrix = np.array([returns[pair] for pair in np.ndindex(size, size)]).reshape(size, size)
    meta_strategies = [maximin(matrix), maximin(-matrix.T)]
    table = agents.by_seat(map(agents.mixture, populations, meta_strategies))
    responses = [handzoo.best_response(table, game, seat) for seat in range(2)]
    exploitability = sum(response.value.value for response in responses) / 2
    if exploitability < 0.001:
        break
    for population, response in zip(populations, responses, strict=True):
        population.append(response.policy)

card = handzoo.evaluate(table, game, name=f"PSRO with {size} policies for each seat")
print(card)
