"""The arithmetic: summaries, solvers and validation, on arrays alone."""
