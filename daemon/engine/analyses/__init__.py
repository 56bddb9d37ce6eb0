"""What the engine finds out beside the model itself, each in a file of its own."""
