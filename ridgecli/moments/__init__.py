"""Means and cross-products of rows, in a form that merges."""
