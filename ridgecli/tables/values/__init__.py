"""Cells as numbers and labels."""
