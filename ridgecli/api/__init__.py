"""A function per command, shared by the command line and Python callers. Nothing here prints."""
