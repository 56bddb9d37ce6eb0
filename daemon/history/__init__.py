"""The past of every model, for the page: events whole, and rows and figures thinned with age.

A trace.py is lines of a time and some named values. rows.py and figures.py make them, thinning.py
keeps their extremes, and packing.py makes them small. archive.py keeps them on disk, in tiers.
recorder.py feeds that from a running engine, on a thread of its own.
"""
