"""Scoring Hit Me."""
