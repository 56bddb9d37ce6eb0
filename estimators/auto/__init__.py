"""`auto`: a bank of regressions predicts, and reviews of a stored record identify.

features.py and bank.py are the regressions. twin.py runs the reviewed model beside them.
mixture.py weighs all of these by their recent errors, and pool.py fits the reviews in.
"""
