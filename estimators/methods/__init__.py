"""The classical methods. Each has the module of its name, with `allocate`.

A regression's `allocate` takes its options, the number of units and the `Regressors`. That of a
method with dynamics of its own takes the model's `Shape` instead.
"""
