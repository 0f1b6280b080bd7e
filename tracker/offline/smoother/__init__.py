"""Tracks refined with hindsight, for recorded data."""
