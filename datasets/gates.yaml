# Simulated scenes, which need no download: floortrack evaluate datasets/gates.yaml
gates:
  - dataset: shop
    seed: 101
    shake: 2
    at_least: {HOTA: 95, IDF1: 95, inside_95_ellipse: 90}
    at_most: {inside_95_ellipse: 99}

  - dataset: corridor
    seed: 101
    shake: 2
    at_least: {HOTA: 81.5, IDF1: 89}

  - dataset: concourse
    seed: 101
    shake: 2
    scenario: {seconds: 20}
    at_least: {HOTA: 94, inside_95_ellipse: 90}
    at_most: {inside_95_ellipse: 99}

  - dataset: warehouse
    seed: 101
    shake: 2
    scenario: {seconds: 10}
    at_least: {HOTA: 88.5}

  - dataset: highway
    seed: 101
    shake: 2
    at_least: {HOTA: 78}
    at_most: {length_error_percent: 10, heading_error_deg: 3, split_objects: 0}

  - dataset: forklifts
    seed: 101
    shake: 2
    at_least: {HOTA_3D: 72}

  - dataset: hoist
    seed: 101
    shake: 2
    at_least: {HOTA: 97}
    at_most: {load.z_error_m: 0.15}

  - name: hoist, with the load first seen in the air
    dataset: hoist
    seed: 201
    shake: 2
    scenario: {seconds: 30}
    at_least: {HOTA: 90}

  - dataset: atrium
    seed: 101
    shake: 2
    at_least: {HOTA: 94}
    at_most: {z_error_m: 0.05, wrong_level_s: 1}

  - dataset: ramp
    seed: 101
    shake: 2
    at_least: {HOTA: 75}
    at_most: {error_3d_m: 0.3, wrong_level_s: 1}
