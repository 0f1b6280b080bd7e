# Four lanes round a gentle bend, watched by a chain of unsynchronised cameras on masts.
name: Highway
floor: [480, 60]
seconds: 60
fps: 25
cameras:
  - {uid: east, at: [40, 6, 12], looks_at: [72, 22], fov: 60, k1: -0.05, repeat: [[5, 70, 0]]}
  - {uid: west, at: [145, 42, 12], looks_at: [113, 24], fov: 60, k1: -0.05, repeat: [[5, 70, 0]]}
routes:
  - {kinds: {car: 1, truck: 1}, speed: 26, every_s: 4, turn_m: 80, start: [0, 20],
     legs: [{through: [[240, 13], [480, 20]]}]}
  - {kinds: {car: 1}, speed: 33, every_s: 2.5, turn_m: 80, start: [0, 23.6],
     legs: [{through: [[240, 16.6], [480, 23.6]]}]}
  - {kinds: {car: 1}, speed: 31, every_s: 2.5, turn_m: 80, start: [480, 30],
     legs: [{through: [[240, 23], [0, 30]]}]}
  - {kinds: {car: 1, truck: 1}, speed: 30, every_s: 4, turn_m: 80, start: [480, 33.6],
     legs: [{through: [[240, 26.6], [0, 33.6]]}]}
detector: {confusion: 0.1}
faults: {rotation_deg: 0.05}
