# Scrapes the healthy instances of the service "web". Keep one of the two jobs.
scrape_configs:
  # Over HTTP: no resolver to set up, and tags and meta arrive as labels.
  - job_name: web-http
    http_sd_configs:
      - url: http://127.0.0.1:7951/v1/prometheus?service=web
        refresh_interval: 5s
    relabel_configs:
      - source_labels: [__meta_swimd_member]
        target_label: member

  # Over DNS: Prometheus asks the servers in /etc/resolv.conf, which must know the domain.
  - job_name: web-dns
    dns_sd_configs:
      - names: [_web._tcp.swim.internal]
        refresh_interval: 5s
