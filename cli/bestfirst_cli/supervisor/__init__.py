"""Running a whole server on one machine."""
