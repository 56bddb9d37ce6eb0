"""history.db, which holds what the page shows of the past. No model's state rests on it.

file.py opens it. chunks.py has its rows and figures, and events.py its events.
"""

from .chunks import Chunk, ChunkTable, Series
from .events import EDITED, NEWS, EventQuery, EventTable, Listing, Occurrence, merged
from .file import FILE, Digests, HistoryFile

__all__ = [
    "EDITED",
    "FILE",
    "NEWS",
    "Chunk",
    "ChunkTable",
    "Digests",
    "EventQuery",
    "EventTable",
    "HistoryFile",
    "Listing",
    "Occurrence",
    "Series",
    "merged",
]
