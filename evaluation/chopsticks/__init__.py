"""Scoring Chopsticks."""
