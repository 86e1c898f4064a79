"""The heuristics of Hit Me."""
