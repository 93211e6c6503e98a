"""From folders and spreadsheets, as people have them, to entries."""
