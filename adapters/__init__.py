"""Outside formats and protocols, and the types of readings and results."""
