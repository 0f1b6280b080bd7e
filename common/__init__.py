"""What every layer uses: errors, array types, units, time stamps, files, and compiling."""
