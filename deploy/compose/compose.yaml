# A whole stack on one host, with a simulated plant. Every port is on loopback.
name: duhamel

x-duhamel: &duhamel
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  depends_on: [mosquitto]
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  duhamel:
    <<: *duhamel
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["./plant.yaml:/etc/duhamel/plant.yaml:ro", "state:/var/lib/duhamel"]
    stop_grace_period: 30s

  plant:
    <<: *duhamel
    command: [simulate, "mqtt://mosquitto"]
    healthcheck: {disable: true}

  mosquitto:
    image: eclipse-mosquitto:2.0.20
    restart: unless-stopped
    ports: ["127.0.0.1:1883:1883"]
    volumes: ["./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro", "broker:/mosquitto/data"]

  prometheus:
    image: prom/prometheus:v2.53.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["../prometheus:/etc/prometheus:ro", "metrics:/prometheus"]

  grafana:
    image: grafana/grafana:11.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/duhamel/duhamel.json
    volumes:
      - ../grafana/source.yaml:/etc/grafana/provisioning/datasources/duhamel.yaml:ro
      - ../grafana/provider.yaml:/etc/grafana/provisioning/dashboards/duhamel.yaml:ro
      - ../grafana/duhamel.json:/etc/grafana/duhamel/duhamel.json:ro

volumes: {state: {}, broker: {}, metrics: {}}
