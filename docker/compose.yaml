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
    volumes: ["./prometheus.yml:/etc/prometheus/prometheus.yml:ro"]
    ports: ["127.0.0.1:9090:9090"]

volumes:
  data:
