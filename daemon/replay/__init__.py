"""A file through the same engine as live data.

A record is the part of a file that one model reads. many_records.py leads a replay: it takes the
models from models.py, has one_record.py run each, and prints summary.py's account of them.
"""
