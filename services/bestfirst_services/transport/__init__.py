"""The links between services, and what travels on them."""
