"""One module per command. Each imports what it needs only when run, so `--help` is quick."""
