"""The lie of the ground, from the people who walk on it, and where that is not the scene's.

1. `walkers`: a box gives the direction of someone's feet, and their distance up to their height.
   Where a second camera sees them too, the two rays give that.
2. `cells`: each camera's view is cut into cells, and the ground's height in each is solved together
   with each walker's own.
3. `patches`: cells that lie off the stated ground are gathered, and kept unless hidden feet,
   children or another camera say otherwise. `slopes` asks whether a wrong pose would do as well.
4. `pieces` lays planar polygons through a patch, and `faults` puts it all in words.
"""
