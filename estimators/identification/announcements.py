"""Keeps the figures that a channel's change is measured from, and says when it has changed."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers
from .figures import Figures, differ
from .knowledge import Knowledge
from .operating_point import present
from .review import Finding
from .structures import has_curve

# What a change must reach to be announced: a share of the figure, and standard errors.
NEWS_SHARE = 0.2
NEWS_ERRORS = 2.5
SHARPER = 0.7  # Of the standard error. That takes twice the data.


class ChannelChange(NamedTuple):
    input: int
    integrating: bool
    old: Floats  # The fields of `KeyFigures`, in rows.
    new: Floats
    began: int  # A tick. Of a change that crept in, the last at which the old figures held.


class Baseline:
    """One channel's announced figures, just after `finding` was taken in.

    `ticks` are those of the samples that the finding rests on.
    """

    def __init__(
        self, known: Knowledge, unit: int, i: int, finding: Finding, ticks: Integers
    ) -> None:
        self._known, self._unit, self._i = known, unit, i
        self._finding, self._ticks = finding, ticks
        self._status = np.asarray(known.channels)[unit, i]
        self._old = Figures.from_array(known.announced[unit, i].copy())
        self._usual = present(known, unit, i, finding.point).figures
        self._ramps = finding.channels[i].integrating
        self._curved = bool(has_curve(known.reported[unit]).any())

    def after_a_split(self, before: Figures) -> ChannelChange | None:
        """`before` is of the part of the record that the review has dropped."""
        # A change that crept in may have been announced before its start was found.
        is_news = self._status["announced_at"] < self._ticks[0]
        # Figures that were never trusted may be those of no plant, unless they showed no response.
        was_known = not math.isnan(self._old.values.gain)
        was_dead = abs(before.values.gain) < NEWS_SHARE * abs(self._usual.values.gain)
        self._renew()
        if is_news and (was_known or was_dead):
            return self._change(before, self._usual, began=self._ticks[0])
        return None

    def after_a_review(self) -> ChannelChange | None:
        """Finds a change that crept in."""
        old, verdict = self._old, self._finding.verdicts[self._i]
        new = self._at_the_announced_point()
        if verdict.doubt:
            new = new.of_the_gain_alone()
        middle = self._ticks[len(self._ticks) // 2]  # The figures are a mean over the record.

        if not self._is_comparable():
            if verdict.gain_trusted:
                self._renew()
            elif verdict.doubt != "changing" and differ(old, new, NEWS_SHARE / 2, 1):
                _, errors = self._known.announced[self._unit, self._i]
                errors[:] = math.inf  # More of the same data have disowned them.
        elif verdict.gain_trusted and differ(old, new, NEWS_SHARE, NEWS_ERRORS):
            held_at = int(self._status["held_at"])
            self._renew()
            # If most of the record had already given the old figures, they were merely less right.
            return self._change(old, new, began=held_at) if held_at <= middle else None
        elif not differ(old, new, NEWS_SHARE / 4, 2):
            if verdict.gain_trusted and self._usual.errors.gain < SHARPER * old.errors.gain:
                self._renew()
            else:
                self._status["held_at"] = middle
        return None

    def _at_the_announced_point(self) -> Figures:
        """A move along a curve is no change."""
        if not self._curved:
            return self._usual
        point = self._known.announced_points[self._unit, self._i]
        return present(self._known, self._unit, self._i, point).figures

    def _is_comparable(self) -> bool:
        """While the record holds all that it ever held, new figures only refine the old."""
        status, finding = self._status, self._finding
        point = self._known.announced_points[self._unit, self._i]
        is_visited = ((finding.lowest <= point) & (point <= finding.highest)).all()
        return bool(
            status["turned_over"]
            and status["ramped"] == self._ramps
            and not math.isnan(self._old.values.gain)
            and (self._curved or is_visited or not status["curved"])
        )

    def _renew(self) -> None:
        place = self._unit, self._i
        self._known.announced[place] = np.array([self._usual.values, self._usual.errors])
        self._known.announced_points[place] = self._finding.point
        self._status["held_at"] = self._ticks[-1]
        self._status["curved"] = self._curved
        self._status["ramped"] = self._ramps
        self._status["turned_over"] = False

    def _change(self, old: Figures, new: Figures, began: int) -> ChannelChange:
        figures = np.array(old.values), np.array(new.values)
        return ChannelChange(self._i, self._ramps, *figures, int(began))
