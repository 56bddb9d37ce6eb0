"""The service around the engine: the connection to the broker, saving, and the results."""
