"""The index that follows a catalog: its snapshots, its cache and its vocabulary."""
