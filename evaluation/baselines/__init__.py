"""Simpler trackers to compare with. They take the floor to be flat, and are tuned for people."""
