# docker compose -f docker/compose.yaml up --build, then open http://127.0.0.1:8080
name: floortrack

x-floortrack: &floortrack
  build:
    context: ..
    dockerfile: docker/Dockerfile
  volumes: ["data:/data"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  broker:
    image: eclipse-mosquitto:2
    volumes: ["./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro"]
    ports: ["127.0.0.1:1883:1883"]
    restart: unless-stopped

  scene:
    <<: *floortrack
    command: [simulate, shop, -o, /data/shop]
    healthcheck: {disable: true}

  tracker:
    <<: *floortrack
    command: [serve, /data/shop/scene.json, --broker, "mqtt://broker:1883"]
    volumes: ["data:/data", "store:/var/lib/floortrack"]
    environment:
      # No token, because the port is published on loopback only. Change the two together.
      FLOORTRACK_HTTP_PUBLIC: "true"
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      broker: {condition: service_started}
      scene: {condition: service_completed_successfully}
    restart: unless-stopped

  replay:
    <<: *floortrack
    command: [replay, /data/shop, --broker, "mqtt://broker:1883", --loop]
    healthcheck: {disable: true}
    depends_on:
      tracker: {condition: service_healthy}

  prometheus:
    profiles: [prometheus]
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    profiles: [prometheus]
    image: grafana/grafana:12.1.0
    environment:
      # Anyone may look, and nobody can sign in. The port is published on loopback only.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/floortrack.json
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/floortrack.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/floortrack.yml:ro
      - ./grafana/floortrack.json:/etc/grafana/dashboards/floortrack.json:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

volumes:
  data:
  store:
