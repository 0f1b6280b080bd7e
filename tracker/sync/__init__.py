"""Frames in order of arrival to steps in order of capture. Nothing here reads a clock."""
