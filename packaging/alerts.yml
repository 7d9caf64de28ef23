# Prometheus alert rules for swimd. Add this file to rule_files.
groups:
  - name: swimd
    rules:
      - alert: SwimdNotJoined
        expr: swimd_ready == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has not joined its cluster. Run `swimd doctor` there."
      - alert: SwimdMembersFailed
        expr: max by (job) (swimd_members{status="failed"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} members have failed. Run `swimd members --status failed`."
      - alert: SwimdViewsDiffer
        expr: max by (job) (swimd_members{status="alive"}) > min by (job) (swimd_members{status="alive"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Agents disagree on who is alive. The network may be partitioned.
      - alert: SwimdServiceUnavailable
        expr: min by (job) (swimd_services_unavailable) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} services have no healthy instance. Run `swimd services`."
      - alert: SwimdAgentStruggling
        expr: avg_over_time(swimd_local_health[10m]) > 2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is losing packets or short of CPU."
      - alert: SwimdDiskRefusesWrites
        expr: swimd_disk_ok == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write to its data folder."
      - alert: SwimdReloadFailed
        expr: swimd_reload_ok == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} runs on an old config. Run `swimd reload` there for the error."
      - alert: SwimdGroupStalled
        expr: >-
          max by (job, group) (min_over_time(swimd_group_lag[5m])) > 0
          unless sum by (job, group) (rate(swimd_group_acknowledged_total[5m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} events wait for {{ $labels.group }}, which acknowledges none. Run `swimd groups {{ $labels.group }}`."
      - alert: SwimdGroupDropsEvents
        expr: sum by (job, group) (increase(swimd_group_dead_lettered_total[1h]) + increase(swimd_group_gaps_total[1h])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.group }} has made dead letters or got a gap in the last hour."
