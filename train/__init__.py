"""Self-play, runs and sweeps."""
