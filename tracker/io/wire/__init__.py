"""Bytes to frames and tracks to bytes, the same for files and MQTT."""
