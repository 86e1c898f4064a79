"""The named heuristics of Hit Me, which play any flags and need no solving."""
