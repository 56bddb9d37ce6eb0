"""Saved state: a journal of the engine's inputs, and a snapshot of each model now and then.

database.py is the file, and packing.py the bytes in it. keeper.py decides what to write when,
and recovers. edits.py carries models over to a changed configuration.
"""
