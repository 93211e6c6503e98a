"""Measuring the methods on a labelled folder of photos."""
