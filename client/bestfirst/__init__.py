"""Streaming visual search."""
