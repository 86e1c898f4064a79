"""The engine as each library expects it."""
