"""The command line: a module a command, which imports what it needs only when run."""
