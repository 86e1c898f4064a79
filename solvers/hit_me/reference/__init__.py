"""Solved play for games too large to traverse: networks that come with a certificate.

- `player` plays a policy network. With two players it also uses `ranges` and `endgame`.
- `large_table` stretches the network for four players over more.
- `shipped` reads the files in `weights/`, and `solution` states what their certificates say.
"""
