"""Models and functions from other libraries, as agents."""
