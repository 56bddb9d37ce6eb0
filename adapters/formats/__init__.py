"""The message formats. Each turns a payload into tagged values; decoder.py routes those."""
