"""handzoo."""
