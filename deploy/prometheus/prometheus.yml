global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: duhamel
    static_configs:
      - targets: ["duhamel:9464"]
