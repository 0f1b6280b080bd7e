"""Datasets, the simulator, metrics and reports."""
