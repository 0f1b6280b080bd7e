# Recordings of third-party data, which are not in this repository:
#   floortrack evaluate datasets/gates-real.yaml --data FOLDER
external: true
gates:
  - dataset: wildtrack-annotated
    shake: 3
    at_least: {HOTA: 94.5}

  - dataset: wildtrack-detector
    shake: 3
    at_least: {HOTA: 84.5, IDF1: 91}

  - dataset: cmc1-frcnn
    shake: 3
    at_least: {HOTA: 96.5}

  - dataset: cmc2-frcnn
    shake: 3
    at_least: {HOTA: 86}
    at_most: {switches: 10}

  - dataset: cmc2-fairmot
    shake: 3
    at_least: {HOTA: 95}
    at_most: {switches: 0}

  - dataset: terrace-annotated
    shake: 3
    at_least: {HOTA: 89, inside_95_ellipse: 80}

  - dataset: terrace-detr
    shake: 3
    at_least: {HOTA: 91, inside_95_ellipse: 80}

  - dataset: pets-5cam
    shake: 3
    at_least: {HOTA: 84}

  - dataset: pets-1cam
    shake: 3
    at_least: {IDF1: 74}

  - dataset: mot17-04
    shake: 3
    at_least: {IDF1: 91.5}

  - dataset: mot17-09
    shake: 3
    at_least: {IDF1: 88}

  - dataset: shelf-openpose
    shake: 3
    at_least: {HOTA: 95}

  - dataset: frida2-annotated
    shake: 3
    at_least: {HOTA: 83}

  - dataset: cepdof-lunch1
    shake: 3
    at_least: {MOTA: 85}

  - dataset: retail-30fps
    shake: 3
    at_least: {HOTA: 91}
    at_most: {rms_jerk: 12, FW190D.error_m: 0.3, FW190D.track_ids: 1}

  - dataset: retail-1fps
    shake: 3
    at_least: {HOTA: 90}
