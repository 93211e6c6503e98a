"""Trains the constants of the codec and of the best-first order: `python -m training`."""
