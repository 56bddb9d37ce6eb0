"""Proposes small test signals, which the plant's own controller may add to its inputs.

guard.py decides the bias and when to stop. probe.py publishes it, and probes.py runs them all.
"""
