"""From pictures to detections, and from tracks back on to pictures."""

MODEL = "PekingU/rtdetr_v2_r18vd"
THRESHOLD = 0.5
BATCH = 4
