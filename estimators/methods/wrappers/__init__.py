"""Each wraps a method and adds one thing to it, such as lags or a filter."""
