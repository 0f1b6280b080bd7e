"""The statistics of one object: how it starts, moves, is seen and is measured."""
