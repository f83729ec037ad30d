"""From datasets to fits: the penalty, the solution and its validation."""
