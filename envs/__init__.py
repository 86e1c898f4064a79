"""The games' rules, and their adapters to each library."""
