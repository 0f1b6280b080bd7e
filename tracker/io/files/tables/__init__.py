"""Detections that come as a row for each box: CSV, MOTChallenge, YOLO and Ultralytics."""
