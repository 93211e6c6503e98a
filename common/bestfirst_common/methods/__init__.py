"""The search methods. `table` lists them."""
