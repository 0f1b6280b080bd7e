"""Seeded recordings with exact truth, from short scenario files."""
