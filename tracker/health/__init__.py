"""Whether the cameras still agree: judged from a recording, mended, or watched live."""
