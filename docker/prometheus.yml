global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # Every process adds its figures up in Redis, so one target gives the totals and a second would double them.
  - job_name: billpay
    authorization:
      credentials_file: /run/secrets/operator_key
    static_configs:
      - targets: ["web:8000"]
