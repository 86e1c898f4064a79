"""Building a reference for Hit Me: `python -m handzoo.train.reference`."""
