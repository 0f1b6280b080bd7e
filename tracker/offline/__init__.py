"""Tracking recorded data, and smoothing it with hindsight."""
