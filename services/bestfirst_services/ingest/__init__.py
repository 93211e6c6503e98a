"""The ingest service: the only one that ZeroMQ clients talk to."""
