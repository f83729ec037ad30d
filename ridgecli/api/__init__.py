"""One function per job, shared by the command line and Python callers. Nothing here prints."""
