"""Files of detections as streams of frames."""
