"""Tracks refined with hindsight, for recorded data."""

from tracker.smoother.window import smooth

__all__ = ["smooth"]
