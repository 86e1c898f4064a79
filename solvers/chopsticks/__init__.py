"""Solving Chopsticks."""
