"""The bestfirst command."""
