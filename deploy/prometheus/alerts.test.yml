# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
- interval: 1m
  input_series:
  - {series: 'up{job="duhamel",instance="a"}', values: 1x9 0x60}
  alert_rule_test:
  - {eval_time: 9m, alertname: DuhamelDown}
  - eval_time: 20m
    alertname: DuhamelDown
    exp_alerts:
    - exp_labels: {job: duhamel, instance: a, severity: critical}
      exp_annotations: {summary: duhamel at a does not answer.}
- interval: 1m
  input_series:
  - {series: 'duhamel_connected{instance="a"}', values: 1x9 0x60}
  alert_rule_test:
  - {eval_time: 9m, alertname: DuhamelDisconnected}
  - eval_time: 20m
    alertname: DuhamelDisconnected
    exp_alerts:
    - exp_labels: {instance: a, severity: critical}
      exp_annotations: {summary: duhamel at a has no connection to its broker.}
- interval: 1m
  input_series:
  - {series: 'duhamel_saving{instance="a"}', values: 1x9 0x60}
  alert_rule_test:
  - {eval_time: 9m, alertname: DuhamelCannotSave}
  - eval_time: 20m
    alertname: DuhamelCannotSave
    exp_alerts:
    - exp_labels: {instance: a, severity: critical}
      exp_annotations: {summary: duhamel at a cannot save its state. Free some space.}
- interval: 1m
  input_series:
  - {series: 'duhamel_publications_dropped_total{instance="a"}', values: 0x9 5+5x60}
  alert_rule_test:
  - {eval_time: 9m, alertname: DuhamelDropsMessages}
  - eval_time: 20m
    alertname: DuhamelDropsMessages
    exp_alerts:
    - exp_labels: {instance: a, severity: warning}
      exp_annotations: {summary: The broker confirms too slowly for duhamel at a.}
- interval: 1m
  input_series:
  - {series: 'duhamel_last_sample_timestamp_seconds{model="m"}', values: 0+60x9 540x60}
  - {series: 'duhamel_period_seconds{model="m"}', values: 1x70}
  alert_rule_test:
  - {eval_time: 9m, alertname: DuhamelModelSilent}
  - eval_time: 40m
    alertname: DuhamelModelSilent
    exp_alerts:
    - exp_labels: {model: m, severity: warning}
      exp_annotations: {summary: m has had no data for over 15 minutes.}
- interval: 1m
  input_series:
  - {series: 'duhamel_state{model="m",state="healthy"}', values: 1x9 stale}
  - {series: 'duhamel_state{model="m",state="unknown"}', values: _x10 1x60}
  alert_rule_test:
  - {eval_time: 9m, alertname: DuhamelPlantNotHealthy}
  - eval_time: 25m
    alertname: DuhamelPlantNotHealthy
    exp_alerts:
    - exp_labels: {model: m, state: unknown, severity: warning}
      exp_annotations: {summary: m is in the state unknown.}
- interval: 1m
  input_series:
  - {series: 'duhamel_gain{model="m",input="u",output="y"}', values: 2x39 1x30}
  alert_rule_test:
  - {eval_time: 9m, alertname: DuhamelGainHasMoved}
  - eval_time: 55m
    alertname: DuhamelGainHasMoved
    exp_alerts:
    - exp_labels: {model: m, input: u, output: y, severity: warning}
      exp_annotations: {summary: 'In m, the gain from u to y is over 25 % off its mean of the day.'}
- interval: 1m
  input_series:
  - {series: 'duhamel_prediction_skill{model="m",output="y"}', values: 0.4x9 -0.5x60}
  alert_rule_test:
  - {eval_time: 9m, alertname: DuhamelPredictsBadly}
  - eval_time: 45m
    alertname: DuhamelPredictsBadly
    exp_alerts:
    - exp_labels: {model: m, output: y, severity: info}
      exp_annotations: {summary: m predicts y worse than holding its last value.}
