"""Whether each track exists, what it is, and who."""
