# 100 cameras: ten aisles between tall racks, with five pairs of cameras facing along each.
name: Warehouse
floor: [100, 60]
seconds: 60
fps: 10
cameras:
  - {uid: east, at: [0.3, 3, 6], looks_at: [11.3, 3], fov: 75, k1: -0.08, repeat: [[5, 20, 0], [10, 0, 6]]}
  - {uid: west, at: [19.7, 3, 6], looks_at: [8.7, 3], fov: 75, k1: -0.08, repeat: [[5, 20, 0], [10, 0, 6]]}
obstacles:
  - {at: [4, 5], size: [20, 2, 5], repeat: [[4, 24, 0], [9, 0, 6]]}
crowds:
  - {count: 120, pause_s: 8, groups: 0.1}
