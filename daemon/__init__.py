"""The configuration, the time grid, the engine, the service and the commands."""
