"""Delimited text as grids of cells."""
