"""Chopsticks."""
