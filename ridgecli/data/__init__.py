"""A table read once, as a dataset per target and group."""
