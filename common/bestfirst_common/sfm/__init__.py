"""Structure from motion: tracks and 3D points. Clients load this, so it uses no numba."""
