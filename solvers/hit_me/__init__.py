"""Solving Hit Me."""
