# promtool test rules prometheus-rules.test.yml
rule_files: [prometheus-rules.yml]

tests:
  - name: a fleet-wide incident fires once, and a device's own fault beside it
    interval: 1m
    input_series:
      - {series: 'lenswatch_alert_active{device="gate-3",alert="too_blurry",severity="major",scope="device"}', values: 1x2 stale}
      - {series: 'lenswatch_alert_active{device="yard-1",alert="low_contrast",severity="minor",scope="fleet"}', values: 1x5}
      - {series: 'lenswatch_widespread_devices{alert="low_contrast"}', values: 8x5}
    alert_rule_test:
      - eval_time: 1m
        alertname: LenswatchAlert
        exp_alerts:
          - exp_labels: {device: gate-3, alert: too_blurry, severity: major, scope: device}
            exp_annotations: {summary: gate-3 has raised too_blurry.}
      - {eval_time: 4m, alertname: LenswatchAlert}
      - eval_time: 1m
        alertname: LenswatchFleetWide
        exp_alerts:
          - exp_labels: {alert: low_contrast, severity: critical}
            exp_annotations: {summary: low_contrast on 8 devices. Look for a shared cause.}

  - name: an offline device is not also silent
    interval: 1m
    input_series:
      - {series: 'lenswatch_alert_active{device="dead",alert="offline",severity="major",scope="device"}', values: 1x70}
      - {series: 'lenswatch_device_up{device="dead"}', values: 0x70}
      - {series: 'lenswatch_device_up{device="mute"}', values: 1x70}
      - {series: 'lenswatch_device_up{device="well"}', values: 1x70}
      - {series: 'lenswatch_last_seen_timestamp_seconds{device="dead"}', values: 0x70}
      - {series: 'lenswatch_last_seen_timestamp_seconds{device="mute"}', values: 0x70}
      - {series: 'lenswatch_last_seen_timestamp_seconds{device="well"}', values: 0+60x70}
    alert_rule_test:
      - {eval_time: 2m, alertname: LenswatchDeviceOffline}
      - {eval_time: 4m, alertname: LenswatchAlert}
      - eval_time: 4m
        alertname: LenswatchDeviceOffline
        exp_alerts:
          - exp_labels: {device: dead, alert: offline, severity: major, scope: device}
            exp_annotations: {summary: dead is offline. Check its power and network.}
      - eval_time: 65m
        alertname: LenswatchDeviceSilent
        exp_alerts:
          - exp_labels: {device: mute, severity: minor}
            exp_annotations: {summary: "mute seems connected, but has sent nothing for an hour."}

  - name: the monitoring reports its own faults
    interval: 1m
    input_series:
      - {series: lenswatch_broker_connected, values: 1 0x10}
      - {series: 'lenswatch_agent_problems{device="gate-3"}', values: 1x10}
      - {series: lenswatch_forgotten_devices_total, values: 0 0 1000x8}
      - {series: 'lenswatch_messages_total{outcome="repeated"}', values: 0+5x10}
      - {series: 'lenswatch_messages_total{outcome="newer_version"}', values: 0+1x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: LenswatchBlind}
      - eval_time: 4m
        alertname: LenswatchBlind
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The fleet server or its broker is down, so no alert gets through."}
      - eval_time: 6m
        alertname: LenswatchAgentProblem
        exp_alerts:
          - exp_labels: {device: gate-3, severity: minor}
            exp_annotations: {summary: The agent on gate-3 is hindered. The fleet page says how.}
      - eval_time: 6m
        alertname: LenswatchFleetTooLarge
        exp_alerts:
          - exp_labels: {severity: major}
            exp_annotations: {summary: The fleet server forgets devices. Raise --max-devices.}
      - eval_time: 6m
        alertname: LenswatchMessagesRefused
        exp_alerts:
          - exp_labels: {outcome: newer_version, severity: warning}
            exp_annotations: {summary: The fleet server refuses newer_version messages. Its log names the topics.}
