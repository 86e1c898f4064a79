"""The game as an onlooker sees it. Every solver builds on this folder, and only it calls the rules.

- `tree`: the public tree of a round.
- `standings`: what a showdown pays, and how the next round starts.
- `queries` and `positions`: from nodes to the env's observations, and back.
- `value_table` and `standing_distribution`: a value and a sampling weight for every standing.
"""
