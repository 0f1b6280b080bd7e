"""Other tools' calibration files, read as cameras in metres with z up."""
