"""OpenSpiel: its CFR+ solves a small Hit Me, and both libraries score the result.

python examples/openspiel_cfr.py
"""

from open_spiel.python.algorithms import cfr, exploitability

import handzoo
from handzoo.envs.openspiel import from_openspiel, load_game

# OpenSpiel walks every deal in Python, so the deck is cut to eight cards. Our masks are its legal actions.
game = handzoo.game("hit_me", max_rank=2, max_hits=1)
spiel_game = load_game(game)

solver = cfr.CFRPlusSolver(spiel_game)
for _ in range(8):
    solver.evaluate_and_update_policy()
average = solver.average_policy()

card = handzoo.evaluate(from_openspiel(average, spiel_game), game)
print(card)
print(f"OpenSpiel's own exploitability: {exploitability.exploitability(spiel_game, average):.4f}")
