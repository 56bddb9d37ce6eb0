"""Saved state: a journal of the engine's inputs, and a snapshot of each model now and then.

database.py is the file, packing.py the bytes in it, and migration.py upgrades a released format.
keeper.py decides what to write when, and recovery.py reads it back. watermark.py notices a loss.
edits.py and parts.py carry models over to a changed configuration, and shelf.py holds what such
a change sets aside. history/ is a second file, for the page.
"""
