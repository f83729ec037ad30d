"""Files, pipes and frames, read as typed batches of rows."""
