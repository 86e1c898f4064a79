"""Nim, made outside the package by following docs/adding-a-game.md."""
