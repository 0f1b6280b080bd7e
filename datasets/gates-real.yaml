# Recordings of third-party data, which are not in this repository:
#   floortrack evaluate datasets/gates-real.yaml --data FOLDER
external: true
gates:
  - dataset: wildtrack-annotated
    at_least: {HOTA: 96}

  - dataset: wildtrack-detector
    at_least: {HOTA: 86.3, IDF1: 93}

  - dataset: cmc1-frcnn
    at_least: {HOTA: 96.5}

  - dataset: cmc2-frcnn
    at_least: {HOTA: 80}
    at_most: {switches: 10}

  - dataset: cmc2-fairmot
    at_least: {HOTA: 95}
    at_most: {switches: 0}

  - dataset: retail-30fps
    at_least: {HOTA: 91}
    at_most: {rms_jerk: 12, FW190D.error_m: 0.3, FW190D.track_ids: 1}

  - dataset: retail-1fps
    at_least: {HOTA: 90}
