"""SIFT features of queries and views, best first."""
