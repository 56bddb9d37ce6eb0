"""One file for each command, with its options. parsing.Command says what such a file holds.

Every start imports them all. So each imports what is slow to load (numpy, numba, polars, rich,
aiohttp and the MQTT client) only inside the function that needs it.
"""
