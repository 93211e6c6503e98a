"""Live rankings in Redis. docs/subscriptions.md describes the keys."""
