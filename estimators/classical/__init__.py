"""Runs any of `methods` as a pool, describes it by a step test, and has the review judge it."""
