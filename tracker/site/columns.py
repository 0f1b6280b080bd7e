"""The columns of a digest's table, which has a row for each track. Metres, seconds, radians."""

X, Y, Z, VX, VY, VZ, LENGTH, WIDTH, HEIGHT, HEADING, CONFIDENCE = range(11)
XX, XY, YX, YY = range(11, 15)  # the covariance
FIRST_SEEN, UNSEEN, TIME = range(15, 18)  # the first is of the ID, in whichever scene
AGE = 18  # for how long this scene has followed it
RANK = 19  # of this scene's claim to lead the ID; 0 if it follows another's
STANDING = 20  # recent seconds for which the ID has been seen well, in whichever scenes
FAMILY, SPEED, AGILITY = range(21, 24)  # of its class; the first is a checksum of the name
COLUMNS = 24
