"""One self-contained HTML page that shows where an evaluation went wrong."""
