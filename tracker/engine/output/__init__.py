"""What is published. Nothing here feeds back into a track's estimate."""
