"""Hints during a terminal game, and the review after it."""
