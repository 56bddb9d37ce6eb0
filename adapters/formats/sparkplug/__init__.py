"""Sparkplug B. reader.py hands each message to its node, which keeps order, aliases and values."""
