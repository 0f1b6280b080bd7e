"""Setting a site up while the service runs: hearing cameras, placing them, and editing the file."""
