"""Feeds the calibration solvers with the people that the tracker follows."""
