"""Boxes in, tracks out. Nothing here does I/O or reads a clock."""
