"""The search itself, with no sockets: arrays in and arrays out."""
