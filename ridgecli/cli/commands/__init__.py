"""A file per command. Each imports its job when it runs, so that help and errors start quickly."""
