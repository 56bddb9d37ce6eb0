"""Readings in, results out. Synchronous, with no I/O and no clock, so live and replay agree."""
