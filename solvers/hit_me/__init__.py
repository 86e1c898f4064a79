"""Solving Hit Me. Each folder builds on those listed before it.

- `public`: the public tree, the standings that join its rounds, and the observations at its nodes.
- `exact`: equilibria and best responses, for games small enough to traverse.
- `network`: what a network reads of a node, and what its showdowns pay.
- `reference`: the networks that play larger games, with their certificates.
- `bounds`: bounds on any policy's exploitability in those games.

`counting` and `size` say which games are small enough, and `beliefs` infers the hidden cards.
"""
