"""A second implementation of both games, in plain Python, that shares no code with the product."""
