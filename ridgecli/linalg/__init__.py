"""The routes to a ridge solution, on arrays alone."""
