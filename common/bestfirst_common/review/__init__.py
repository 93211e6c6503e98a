"""What a catalog keeps for its curator: counts of searches, missed photos, and audits."""
