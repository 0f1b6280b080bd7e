"""From pictures to detections, and from tracks back on to pictures."""

MODEL = "PekingU/rtdetr_v2_r18vd"
THRESHOLD = 0.3  # weaker boxes add little to tracks, and make ghosts in an empty room
BATCH = 4
MOST_ENLARGEMENT = 1.5  # of a small picture, unless a size is given
