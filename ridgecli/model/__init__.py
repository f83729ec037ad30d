"""A fitted model: its encoding and coefficients, its saved form, and prediction."""
