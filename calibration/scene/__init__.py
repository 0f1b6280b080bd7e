"""Scenes, and the files that hold them."""
