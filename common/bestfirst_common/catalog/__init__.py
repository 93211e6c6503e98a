"""The SQL catalog: its tables, and reading, changing and exporting its objects."""
