"""Building a reference for two-player Hit Me: `python -m handzoo.train.reference`."""
