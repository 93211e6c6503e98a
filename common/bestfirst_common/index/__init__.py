"""From a feature to its matches in the catalog."""
