"""Trains the network that compares a patch of a photo with a view."""
