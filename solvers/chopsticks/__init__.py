"""Solving Chopsticks.

`graph` numbers the positions, and `retrograde` and `guarantees` solve them with no move limit.
`best_response` evaluates policies within the move limit, and the modules on seating, mixtures, responses and
equilibria build on it. `solve` and `full_table` hand out the solutions.
"""
