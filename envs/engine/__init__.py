"""Compiled loops that step any game's rules."""
