"""Calibration from the people who walk through a scene, with no markers and no truth."""
