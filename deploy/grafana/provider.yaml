apiVersion: 1
providers:
  - {name: duhamel, type: file, options: {path: /etc/grafana/duhamel}}
