"""Simpler trackers to compare with. They take the floor to be flat, and boxes to be people."""
