"""Reads CSV, Excel and Parquet files, as historians write them, into readings."""
