"""The SQL catalog, and the index that follows it."""
