apiVersion: 1
providers:
  - name: floortrack
    type: file
    options: {path: /etc/grafana/dashboards}
