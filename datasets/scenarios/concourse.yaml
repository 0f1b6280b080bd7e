# A station at rush hour: crossing streams, people waiting, and much hiding behind one another.
name: Concourse
floor: [30, 20]
seconds: 60
fps: 10
cameras:
  - {at: [0.3, 0.3, 6], looks_at: [9, 7], k1: -0.08}
  - {at: [29.7, 0.3, 6], looks_at: [21, 7], k1: -0.08}
  - {at: [29.7, 19.7, 6], looks_at: [21, 13], k1: -0.08}
  - {at: [0.3, 19.7, 6], looks_at: [9, 13], k1: -0.08}
  - {at: [9, 0.3, 6], looks_at: [9, 8], fov: 90, k1: -0.12, repeat: [[2, 12, 0]]}
  - {at: [9, 19.7, 6], looks_at: [9, 12], fov: 90, k1: -0.12, repeat: [[2, 12, 0]]}
obstacles:
  - {at: [7.2, 6.2], size: [0.6, 0.6, 7], repeat: [[3, 7.5, 0], [2, 0, 7]]}  # pillars
  - {at: [11, 17.5], size: [2.5, 1, 1.1]}  # ticket desk
crowds:
  - count: 110
    doors: [[0.2, 5], [0.2, 10], [0.2, 15], [29.8, 5], [29.8, 10], [29.8, 15],
            [5, 0.2], [15, 0.2], [25, 0.2], [5, 19.8], [18, 19.8], [25, 19.8]]
    stay_s: 0
    away_s: 2
  - {count: 40, pause_s: 20, speed: 1.0, queue: {at: [12.2, 16.7], towards: [11, 10]}}
