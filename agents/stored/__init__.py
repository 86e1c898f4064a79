"""Agents and runs on disk."""
