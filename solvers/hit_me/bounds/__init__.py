"""Bounds on exploitability, for games too large to traverse."""
