"""The soft sensor: predicts an output from the inputs alone, and knows how far it may be off.

regressors.py  What its regressions read, and one step of any of them.
regressions.py Fits each kind of regression, and runs it free over stretches that were held out.
loads.py       What those runs missed, and how fast that grows after a measurement.
fitting.py     One whole fit, which weighs the regressions and the identified channels.
running.py     Runs a fit row by row, and ahead.
"""
