"""The tracking engine, its wire formats, the live service and video input."""
