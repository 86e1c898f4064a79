"""Games of Hit Me that are too large to traverse: bounds, and the shipped references."""
