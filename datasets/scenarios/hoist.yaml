# A crane lifts a load, carries it across the bay and sets it down, seen from two sides.
name: Hoist
floor: [16, 12]
seconds: 90
fps: 15
cameras:
  - {at: [0.3, 0.3, 5], looks_at: [13, 11], fov: 85, k1: -0.08}
  - {at: [15.7, 0.3, 5], looks_at: [3, 11], fov: 85, k1: -0.08}
classes:
  load: {shape: box, size: [1.2, 1, 1], on_floor: false}
routes:
  - kinds: {load: 1}
    speed: 0.6
    turn_m: 0.6
    heading_deg: 20
    start: [4.5, 6, 0]
    legs:
      - {through: [[4.5, 6, 3], [11.5, 8, 3], [11.5, 8, 0]], wait_s: 5}
      - {through: [[11.5, 8, 4], [8, 9, 4]], wait_s: 3}
      - {through: [[4.5, 6, 2.5], [4.5, 6, 0]], wait_s: 5}
crowds:
  - {count: 2, pause_s: 8, groups: 0}
