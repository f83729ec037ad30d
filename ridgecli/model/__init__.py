"""A fitted model, its saved form, and prediction."""
