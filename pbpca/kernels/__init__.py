"""Numba twins of `physics`, on plain arrays."""
