# A small shop. Customers browse, queue and leave; low shelves hide their legs.
name: Shop
floor: [20, 12]
seconds: 60
fps: 15
cameras:
  - {uid: entrance, at: [0.3, 0.3, 3.8], looks_at: [6, 4.5], fov: 85, k1: -0.12}
  - {uid: tills, at: [19.7, 0.3, 3.8], looks_at: [14, 4.5], fov: 85, k1: -0.12}
  - {uid: bakery, at: [19.7, 11.7, 3.8], looks_at: [14, 7.5], fov: 85, k1: -0.12}
  - {uid: produce, at: [0.3, 11.7, 3.8], looks_at: [6, 7.5], fov: 85, k1: -0.12}
  - {uid: aisles, at: [10.2, 0.3, 3.8], looks_at: [10.2, 5.5], fov: 90, k1: -0.12}
obstacles:
  - {at: [7, 5], size: [0.8, 4.6, 1.2], repeat: [[3, 2.8, 0]]}  # shelves
  - {at: [2, 5.6], size: [2.2, 1.1, 0.85], repeat: [[2, 0, 3]]}  # produce tables
  - {at: [16, 9.8], size: [3, 0.9, 1.1]}  # bakery counter
  - {at: [16.2, 6], size: [1.4, 1.4, 0.85]}  # offers
  - {at: [5.5, 11.3], size: [9, 0.7, 2]}  # fridges
  - {at: [11.5, 1], size: [2.4, 0.8, 0.95]}  # till
crowds:
  - count: 14
    doors: [[3.4, 0.2], [4.8, 0.2]]
    places: [[3, 4.9], [3, 7.6], [4.9, 9.1], [2.6, 10.4], [6.2, 7], [8.8, 6], [8.8, 8.6], [11.6, 6],
             [11.6, 8.6], [14.2, 7.5], [8, 10.5], [12, 10.5], [16.6, 9], [18.4, 9], [18.4, 6.6],
             [16.9, 5.2]]
    stay_s: 35
    away_s: 4
    speed: 1.0
    queue: {at: [12.6, 2.6], towards: [18, 2.9], service_s: 5, share: 0.45}
regions:
  Produce: [[0.8, 4.6], [5.4, 4.6], [5.4, 10.8], [0.8, 10.8]]
  Aisles: [[6.2, 4.6], [14.2, 4.6], [14.2, 10.8], [6.2, 10.8]]
  Bakery: [[15, 8], [19.5, 8], [19.5, 11.3], [15, 11.3]]
  Queue: [[11.5, 1.9], [18, 1.9], [18, 3.8], [11.5, 3.8]]
tripwires:
  Door: [[1.6, 0], [1.6, 2], [6.6, 2], [6.6, 0]]
