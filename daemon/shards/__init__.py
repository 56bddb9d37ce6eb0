"""Runs a configuration as several processes, on one machine or on many.

sharing.py gives each shard its models, session and folder, and lease.py gives it one owner.
local.py and cluster.py start the shards, hub.py shows them as one, and reshard.py regroups them,
with moving.py. stores.py opens a shard's state for a command.
"""
