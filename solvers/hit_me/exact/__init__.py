"""Games of Hit Me that are small enough to traverse."""
