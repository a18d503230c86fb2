# Alert rules for the /metrics of `lenswatch fleet`, scraped as the job "lenswatch".
groups:
  - name: lenswatch
    rules:
      # The agent has already held each alert, so these two need no `for`.
      - alert: LenswatchAlert
        expr: lenswatch_alert_active{scope="device", alert!="offline"}
        annotations:
          summary: "{{ $labels.device }} has raised {{ $labels.alert }}."

      - alert: LenswatchFleetWide
        expr: lenswatch_widespread_devices
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.alert }} on {{ $value }} devices. Look for a shared cause."

      - alert: LenswatchDeviceOffline
        expr: lenswatch_alert_active{scope="device", alert="offline"}
        for: 3m
        annotations:
          summary: "{{ $labels.device }} is offline. Check its power and network."

      # Raise the limit if your devices send telemetry less often than every 20 minutes.
      - alert: LenswatchDeviceSilent
        expr: time() - lenswatch_last_seen_timestamp_seconds > 3600 and lenswatch_device_up == 1
        labels:
          severity: minor
        annotations:
          summary: "{{ $labels.device }} seems connected, but has sent nothing for an hour."

      - alert: LenswatchAgentProblem
        expr: lenswatch_agent_problems
        for: 5m
        labels:
          severity: minor
        annotations:
          summary: "The agent on {{ $labels.device }} is hindered. The fleet page says how."

      - alert: LenswatchMessagesRefused
        expr: increase(lenswatch_messages_total{outcome=~"malformed|oversized|newer_version"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The fleet server refuses {{ $labels.outcome }} messages. Its log names the topics."

      - alert: LenswatchFleetTooLarge
        expr: increase(lenswatch_forgotten_devices_total[15m]) > 0
        labels:
          severity: major
        annotations:
          summary: "The fleet server forgets devices. Raise --max-devices."

      - alert: LenswatchBlind
        expr: lenswatch_broker_connected == 0 or up{job="lenswatch"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The fleet server or its broker is down, so no alert gets through."
