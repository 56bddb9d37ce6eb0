"""Proposes small test signals, which the plant's own controller may add to its inputs.

guard.py decides the bias and when to stop. probes.py gives each probe its connection, and
command.py is how a person starts one.
"""
