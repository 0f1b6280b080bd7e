groups:
  - name: floortrack
    rules:
      - alert: TrackerDown
        expr: up{job="floortrack"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The tracker at {{ $labels.instance }} does not answer."
      - alert: BrokerLost
        expr: floortrack_broker_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The tracker at {{ $labels.instance }} has no broker. Its log says why."
      - alert: TracksNotDelivered
        expr: >-
          increase(floortrack_outgoing_refused_total[5m]) > 0
          or increase(floortrack_outgoing_dropped_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The broker refuses messages of {{ $labels.instance }}, or is too slow for them."
      - alert: SceneOverloaded
        expr: increase(floortrack_dropped_total{reason="overload"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Scene {{ $labels.scene }} gets more messages than it can track."
      - alert: StepsFailing
        expr: increase(floortrack_errors_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Steps of scene {{ $labels.scene }} fail. The log has the error."
      - alert: StoreFailing
        expr: floortrack_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The tracker at {{ $labels.instance }} cannot store. /api/health says why."
      - alert: SceneFileRefused
        expr: increase(floortrack_reloads_total{result="refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A change of the scenes was refused, so the old ones are still served."
      - alert: TrackingSlow
        expr: >-
          histogram_quantile(0.99, sum by (scene, le) (rate(floortrack_latency_seconds_bucket[5m])))
          > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Scene {{ $labels.scene }} takes over a second to publish its tracks."
      - alert: CameraSilent
        expr: floortrack_camera_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} of {{ $labels.scene }} is not heard."
      - alert: CameraIdleForADay
        expr: >-
          floortrack_camera_age_seconds > 86400
          and ignoring (status) floortrack_camera_status{status="idle"}
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} of {{ $labels.scene }} has seen nothing, or is off."
      - alert: CameraFaulty
        expr: floortrack_camera_status{status=~"disagrees|moved|frozen|clock|resolution|refused"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} of {{ $labels.scene }} is faulty: {{ $labels.status }}."
      - alert: CameraLosingMessages
        expr: >-
          rate(floortrack_camera_dropped_total[5m])
          > 0.1 * rate(floortrack_camera_messages_total[5m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the messages of camera {{ $labels.camera }} are dropped."
