"""Regions and tripwires: who is where, for how long, and who crossed which line."""
