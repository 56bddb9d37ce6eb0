"""What the page and the report show. None of it is saved.

recent_rows.py and history.py keep the past. model_view.py and summaries.py make the API's answers
from it: live.py for a running engine, and report.py for a replay.
"""
