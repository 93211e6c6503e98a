"""The services: each is one shared loop around a stage."""
