"""The broker: connecting to one, running one, and recording and replaying through it."""
