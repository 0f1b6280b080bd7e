"""From pictures to detections, and from tracks back on to pictures."""

MODEL = "PekingU/rtdetr_v2_r18vd"
THRESHOLD = 0.1
BATCH = 4
MOST_ENLARGEMENT = 1.5  # of a small picture, unless a size is given
