"""Two-player rounds of Hit Me that are too large to walk: bounds, and the shipped reference."""
