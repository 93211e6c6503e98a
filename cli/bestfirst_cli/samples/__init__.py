"""Rendered boxes and posters, to try and test bestfirst with no photos at hand."""
