"""Reports on many runs."""
