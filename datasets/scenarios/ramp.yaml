# One camera looks up a 1:12 ramp, 12 m long, that leads to a landing.
name: Ramp
floor: [20, 5]
seconds: 90
fps: 15
surfaces:
  - {uid: ramp, name: Ramp, points: [[4, 0, 0], [16, 0, 1], [16, 5, 1], [4, 5, 0]]}
  - {uid: landing, name: Landing, points: [[16, 0, 1], [20, 0, 1], [20, 5, 1], [16, 5, 1]]}
cameras:
  - {uid: ramp, at: [-4, 2.5, 5.5], looks_at: [7, 2.5], fov: 70, k1: -0.08}
crowds:
  - {count: 5, doors: [[0.4, 2.5], [19.6, 2.5, 1]], stay_s: 10, away_s: 4, pause_s: 3}
