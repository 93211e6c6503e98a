"""From evidence to a ranking and a verdict."""
