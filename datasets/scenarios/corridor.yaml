# A chain of cameras that barely overlap, so that identity rests on motion and appearance.
name: Corridor
floor: [62, 4]
seconds: 120
fps: 10
cameras:
  - {at: [0.2, 2, 3.2], looks_at: [4.6, 2], fov: 80, k1: -0.1, repeat: [[6, 10, 0]]}
crowds:
  - {count: 16, doors: [[0.2, 2], [61.8, 2]], stay_s: 6, away_s: 5, pause_s: 3}
detector: {embedding: 128}
