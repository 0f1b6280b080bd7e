"""Cameras, scene files, calibration importers and solvers."""
