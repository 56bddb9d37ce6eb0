"""The configuration: what it holds, how it is read, and the columns that follow from it."""
