"""A simulated plant, and the demo that learns it."""
