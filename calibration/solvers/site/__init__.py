"""Placing cameras from nothing but their boxes of people. `solve.solve` is the way in."""
