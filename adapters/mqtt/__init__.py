"""MQTT: the only place that uses a client library, and the topics that duhamel publishes."""
