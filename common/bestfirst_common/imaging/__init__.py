"""Reading and storing photos, and telling copies apart."""
