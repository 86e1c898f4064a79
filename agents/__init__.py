"""Baselines, solved play and trained agents."""
