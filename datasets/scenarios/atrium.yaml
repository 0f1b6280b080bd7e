# A hall with a mezzanine over walked floor, two flights of stairs, and a ramp up to a low stage.
name: Atrium
floor: [28, 20]
seconds: 90
fps: 10
surfaces:
  - {uid: mezzanine, name: Mezzanine, points: [[0, 13, 3], [28, 13, 3], [28, 20, 3], [0, 20, 3]]}
  - {uid: west-stairs, name: West stairs, points: [[4, 7.5, 0], [6.5, 7.5, 0], [6.5, 13, 3], [4, 13, 3]]}
  - {uid: east-stairs, name: East stairs, points: [[21.5, 7.5, 0], [24, 7.5, 0], [24, 13, 3], [21.5, 13, 3]]}
  - {uid: ramp, name: Ramp, points: [[13.8, 0, 0], [21, 0, 0.6], [21, 2.5, 0.6], [13.8, 2.5, 0]]}
  - {uid: stage, name: Stage, points: [[21, 0, 0.6], [28, 0, 0.6], [28, 4.5, 0.6], [21, 4.5, 0.6]]}
cameras:
  - {uid: hall-sw, at: [0.3, 0.3, 6], looks_at: [7, 6.5], fov: 85, k1: -0.1}
  - {uid: hall-se, at: [27.7, 0.3, 6], looks_at: [21, 6.5], fov: 85, k1: -0.1}
  - {uid: hall-s, at: [14, 0.3, 6], looks_at: [14, 8], fov: 95, k1: -0.1}
  - {uid: hall-nw, at: [9, 12.7, 6], looks_at: [7, 5], fov: 95, k1: -0.1}
  - {uid: hall-ne, at: [19, 12.7, 6], looks_at: [21, 5], fov: 95, k1: -0.1}
  - {uid: under-w, at: [0.3, 19.7, 2.7], looks_at: [6, 16], fov: 85, k1: -0.1}
  - {uid: under-e, at: [27.7, 19.7, 2.7], looks_at: [22, 16], fov: 85, k1: -0.1}
  - {uid: under-mw, at: [16, 19.7, 2.7], looks_at: [10, 16], fov: 85, k1: -0.1}
  - {uid: under-me, at: [12, 19.7, 2.7], looks_at: [18, 16], fov: 85, k1: -0.1}
  - {uid: upper-w, at: [0.3, 19.7, 6.5], looks_at: [6, 15.5, 3], fov: 85, k1: -0.1}
  - {uid: upper-e, at: [27.7, 19.7, 6.5], looks_at: [22, 15.5, 3], fov: 85, k1: -0.1}
  - {uid: upper-mw, at: [16, 19.7, 6.5], looks_at: [10, 15.5, 3], fov: 85, k1: -0.1}
  - {uid: upper-me, at: [12, 19.7, 6.5], looks_at: [18, 15.5, 3], fov: 85, k1: -0.1}
obstacles:
  - {at: [8.3, 13.1], size: [0.4, 0.4, 3], repeat: [[3, 5.5, 0]]}  # pillars
  - {at: [12, 7], size: [4, 1.2, 1.1]}  # reception desk
crowds:
  - count: 24
    doors: [[7, 0.3], [9.5, 0.3], [14, 19.6, 3]]
    places: [[3, 4], [11, 5.5], [14, 6], [18, 9.5], [10, 10.5], [26, 7], [24, 2.5, 0.6], [25.5, 3.3, 0.6],
             [4, 16], [9, 17.5], [14, 15.5], [19, 17.5], [24, 16],
             [4, 16, 3], [9, 17.5, 3], [11, 14.2, 3], [14, 15.5, 3], [19, 17.5, 3], [24, 16, 3]]
    stay_s: 70
    away_s: 5
    pause_s: 5
    speed: 1.2
regions:
  Arcade: [[8, 14], [20, 14], [20, 19], [8, 19]]
  Gallery: {level: mezzanine, points: [[8, 14], [20, 14], [20, 19], [8, 19]]}
  Stage: [[21.3, 0.3], [27.7, 0.3], [27.7, 4.4], [21.3, 4.4]]
tripwires:
  West stairs: {level: west-stairs, points: [[3.7, 11.5], [6.8, 11.5]]}
