"""Rebuilding the reference for the published round of Hit Me: `python -m handzoo.train.reference`."""
