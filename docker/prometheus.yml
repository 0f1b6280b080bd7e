global:
  scrape_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: floortrack
    static_configs:
      - targets: ["tracker:8080"]
