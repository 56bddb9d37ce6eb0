"""HTTP: the server behind the page and its API, and the Prometheus metrics."""
