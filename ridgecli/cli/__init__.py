"""The command line: a thin file per command, and the only layer that prints or exits."""
