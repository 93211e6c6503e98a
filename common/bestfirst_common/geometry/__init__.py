"""From matches to the evidence of those that agree on one transform."""
