"""Finds the tags that a broker carries, and writes a first configuration from them."""
