"""The elements of a state vector. (X, Y, Z) is the centre of the base, in the world frame.

A class uses a leading part: six for an upright body on the floor, eight for a box with a heading,
ten for what may leave the floor.
"""

X, Y, HEIGHT, WIDTH, VX, VY, LENGTH, YAW, Z, VZ = range(10)
UPRIGHT_DIMS, BOX_DIMS, DIMS = 6, 8, 10
BODY_DIMS = 4  # all that a trial of an upright body needs to update
