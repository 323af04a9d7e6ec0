"""The `identify` stage."""
