"""The daemon's log."""

import json
import logging
import time

QUIET_SECONDS = 60
MOST_SUBJECTS = 20

log = logging.getLogger("duhamel")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": record.created, "level": record.levelname.lower()}
        return json.dumps(line | {"message": super().format(record)})


def set_up(style: str, prefix: str = "") -> None:
    text = logging.Formatter(
        f"%(asctime)s %(levelname)-7s {prefix}%(message)s", "%Y-%m-%d %H:%M:%S"
    )
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(f"{prefix}%(message)s") if style == "json" else text)
    logging.basicConfig(handlers=[handler])
    log.setLevel(logging.INFO)


class Throttle:
    """Logs each subject once a minute at most, and few subjects, however many things go wrong."""

    def __init__(self) -> None:
        self._subjects: set[object] = set()
        self._since = time.monotonic()
        self._withheld = 0

    def warn(self, subject: object, text: str, *arguments: object) -> None:
        if time.monotonic() - self._since >= QUIET_SECONDS:
            if self._withheld:
                log.warning("%d more warnings like those above were not shown", self._withheld)
            self._subjects = set()
            self._since = time.monotonic()
            self._withheld = 0
        if subject in self._subjects or len(self._subjects) >= MOST_SUBJECTS:
            self._withheld += 1
        else:
            self._subjects.add(subject)
            log.warning(text, *arguments)
