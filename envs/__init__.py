"""The games' rules, and the faces that they show to each library."""
