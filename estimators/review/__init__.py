"""Identifies a plant from its stored record, now and then, and judges what the data support.

record.py keeps the data. process.py is the model, fitting.py fits it, and search.py finds where to
start. changes.py looks for upsets and changes, evidence.py for feedback and oscillation, and
trust.py gives the verdict. job.py is one whole review, and schedule.py says when it takes effect.
"""
