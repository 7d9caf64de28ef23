# Agent a is well throughout. Agent b is well for ten minutes, and then everything goes wrong.
rule_files: [../../../packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'swimd_members{job="c",instance="a",status="alive"}', values: 2x40 }
      - { series: 'swimd_members{job="c",instance="b",status="alive"}', values: 2x10 1x30 }
      - { series: 'swimd_members{job="c",instance="b",status="failed"}', values: 0x10 1x30 }
      - { series: 'swimd_ready{job="c",instance="b"}', values: 1x10 0x30 }
      - { series: 'swimd_services_unavailable{job="c",instance="b"}', values: 0x10 1x30 }
      - { series: 'swimd_local_health{job="c",instance="b"}', values: 0x10 8x30 }
      - { series: 'swimd_disk_ok{job="c",instance="b"}', values: 1x10 0x30 }
      - { series: 'swimd_reload_ok{job="c",instance="b"}', values: 1x10 0x30 }
      - { series: 'swimd_group_lag{job="c",instance="a",group="busy"}', values: 9x40 }
      - { series: 'swimd_group_acknowledged_total{job="c",instance="a",group="busy"}', values: 0+50x40 }
      - { series: 'swimd_group_lag{job="c",instance="b",group="g"}', values: 0x10 9x30 }
      - { series: 'swimd_group_acknowledged_total{job="c",instance="b",group="g"}', values: 0x40 }
      - { series: 'swimd_group_dead_lettered_total{job="c",instance="b",group="g"}', values: 0x40 }
      - { series: 'swimd_group_gaps_total{job="c",instance="b",group="g"}', values: 0x10 1x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 10m, exp_samples: [] }
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 30m, exp_samples: [{ labels: "{}", value: 9 }] }
