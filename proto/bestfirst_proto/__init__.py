"""The wire: frames, their limits and packed features. proto/README.md is the specification."""
