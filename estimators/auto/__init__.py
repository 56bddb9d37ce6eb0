"""`auto`: a bank of regressions predicts, and reviews of a stored record identify.

features.py and bank.py are the regressions, and simulation_model.py runs the reviewed model beside
them. All of these are members, held in state.py. learning.py takes a row into them, mixture.py
weighs their predictions, and forecasts.py their paths, as trials.py has scored them. auto_pool.py
fits the reviews in.
"""
