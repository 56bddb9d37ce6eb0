groups:
- name: duhamel
  rules:
  - alert: DuhamelDown
    expr: up{job="duhamel"} == 0
    for: 5m
    labels: {severity: critical}
    annotations: {summary: 'duhamel at {{ $labels.instance }} does not answer.'}
  - alert: DuhamelDisconnected
    expr: duhamel_connected == 0
    for: 5m
    labels: {severity: critical}
    annotations: {summary: 'duhamel at {{ $labels.instance }} has no connection to its broker.'}
  - alert: DuhamelCannotSave
    expr: duhamel_saving == 0
    for: 1m
    labels: {severity: critical}
    annotations: {summary: 'duhamel at {{ $labels.instance }} cannot save its state. Free some space.'}
  - alert: DuhamelDropsMessages
    expr: increase(duhamel_publications_dropped_total[10m]) > 0
    for: 1m
    labels: {severity: warning}
    annotations: {summary: 'The broker confirms too slowly for duhamel at {{ $labels.instance }}.'}
  - alert: DuhamelModelSilent
    expr: time() - duhamel_last_sample_timestamp_seconds > 900 + 5 * duhamel_period_seconds
    for: 5m
    labels: {severity: warning}
    annotations: {summary: '{{ $labels.model }} has had no data for over 15 minutes.'}
  - alert: DuhamelPlantNotHealthy
    expr: duhamel_state{state!="healthy"} == 1
    for: 10m
    labels: {severity: warning}
    annotations: {summary: '{{ $labels.model }} is in the state {{ $labels.state }}.'}
  - alert: DuhamelGainHasMoved
    expr: abs(duhamel_gain / avg_over_time(duhamel_gain[1d]) - 1) > 0.25
    for: 10m
    labels: {severity: warning}
    annotations: {summary: 'In {{ $labels.model }}, the gain from {{ $labels.input }} to {{ $labels.output }} is over 25 %
        off its mean of the day.'}
  - alert: DuhamelPredictsBadly
    expr: duhamel_prediction_skill < -0.25
    for: 30m
    labels: {severity: info}
    annotations: {summary: '{{ $labels.model }} predicts {{ $labels.output }} worse than holding its last value.'}
