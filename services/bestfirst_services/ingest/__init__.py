"""The ingest service: the only door for ZeroMQ clients."""
