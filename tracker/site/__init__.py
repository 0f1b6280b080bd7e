"""Scenes that share a world frame, and one ID for each object in them. No I/O, and no clock.

After each step a scene posts a `digest` of its tracks on the `board`, and `handover` names its
next tracks by what the others have posted. Of the scenes that show an ID one *leads*: the one that
sees the object best. The others must agree with it or give the ID up, so nobody has to coordinate.
The `view` merges the digests into the site's own tracks.
"""
