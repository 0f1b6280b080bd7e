global:
  scrape_interval: 5s

scrape_configs:
  - job_name: floortrack
    static_configs:
      - targets: ["tracker:8080"]
