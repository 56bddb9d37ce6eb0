"""The message formats. Each turns a payload into tagged values; payloads.py routes those."""
