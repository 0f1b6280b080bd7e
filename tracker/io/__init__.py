"""Detections in and tracks out: the wire formats, and files of them."""
