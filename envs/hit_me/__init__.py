"""Hit Me."""
