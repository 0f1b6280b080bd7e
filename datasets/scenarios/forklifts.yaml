# A loading bay. Forklifts fetch, stop, reverse and turn among people on foot.
name: Forklifts
floor: [36, 22]
seconds: 90
fps: 15
cameras:
  - {at: [0.3, 0.3, 7], looks_at: [9, 7], k1: -0.08}
  - {at: [35.7, 0.3, 7], looks_at: [27, 7], k1: -0.08}
  - {at: [35.7, 21.7, 7], looks_at: [27, 14], k1: -0.08}
  - {at: [0.3, 21.7, 7], looks_at: [9, 14], k1: -0.08}
  - {at: [12, 0.3, 7], looks_at: [12, 9], fov: 90, k1: -0.1, repeat: [[2, 12, 0]]}
  - {at: [12, 21.7, 7], looks_at: [12, 13], fov: 90, k1: -0.1, repeat: [[2, 12, 0]]}
obstacles:
  - {at: [3, 20.8], size: [8, 1.2, 3], repeat: [[3, 11, 0]]}  # racks
  - {at: [10, 6], size: [3.6, 1.2, 1.3], repeat: [[3, 6, 0]]}  # pallets
routes:
  - kinds: {forklift: 1}  # a shuttle to each rack
    speed: 2
    turn_m: 2
    start: [7, 18.8]
    legs:
      - {through: [[7, 14.5], [3.5, 14.5]], reverse: true}
      - {through: [[10.5, 14.5]], wait_s: 4}
      - {through: [[3.5, 14.5]], reverse: true}
      - {through: [[7, 14.5], [7, 18.8]], wait_s: 6}
    repeat: [[3, 11, 0]]
  - kinds: {forklift: 1}  # a circuit round the pallets
    speed: 2.5
    turn_m: 3
    start: [12, 3.2]
    legs:
      - {through: [[30, 3.2], [30, 10.2], [20, 10.2]], wait_s: 3}
      - {through: [[24, 10.2]], reverse: true}
      - {through: [[5.5, 10.2], [5.5, 3.2], [12, 3.2]], wait_s: 5}
crowds:
  - {count: 12, pause_s: 6, groups: 0.15}
