"""Imports from the page: the files are uploaded first, and then added as `bestfirst add` would."""
