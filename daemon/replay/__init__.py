"""A file through the same engine as live data."""
