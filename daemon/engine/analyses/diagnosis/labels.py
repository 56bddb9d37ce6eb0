"""Learns named states from an operator's labels, and names the rows that fit one."""

import numpy as np

from .....estimators.core import Flags, Floats, Integers, Saved
from .....estimators.diagnosis import UNKNOWN, States, smooth_rows
from ....config.columns import place_of
from ....config.types import Model
from .states import NONE, Numbers, Verdicts, labelled_states

SETTLING = 15  # Rows after a label changes, in which the features still show the state before.


class Labels:
    def __init__(self, model: Model) -> None:
        assert model.diagnosis
        self.names = labelled_states(model)
        self._numbers = Numbers.of(model)
        self._column = place_of(model, "label")
        features = len(model.inputs) + 2 * len(model.outputs)  # The signals, and the errors.
        self.classifier = States(
            states=len(self.names) or 1,
            features=features if self.names else 1,
            classifier=model.diagnosis.classifier,
            healthy=self._numbers.healthy,
        )
        self._smoothed = np.full(features, np.nan)
        self._last = UNKNOWN  # The last row's label,
        self._age = 0  # and for how many rows before that it had stood.

    def read(self, rows: Floats) -> Integers:
        codes = rows[:, self._column] if self._column >= 0 else np.full(len(rows), UNKNOWN)
        known = (codes >= 0) & (codes < len(self.names)) & (codes == np.floor(codes))
        return np.where(known, codes, UNKNOWN).astype(np.int64)

    def amend(
        self,
        verdicts: Verdicts,
        labels: Integers,
        signals: Floats,
        predicted: Floats,
        restarts: Flags,
        running: Flags,
    ) -> None:
        """Names each row, and then learns its label."""
        states = verdicts.states
        healthy, unknown = self._numbers
        features = self._features(signals, predicted, restarts, running)
        belied = (labels == healthy) & (states == unknown)
        examples = np.where((self._ages(labels) < SETTLING) | belied, UNKNOWN, labels)
        usable = (examples != UNKNOWN) & np.isfinite(features.sum(axis=1))
        taught = self.classifier.examples.sum() + np.cumsum(usable)
        named, confidences = self.classifier.update(features, examples)

        without_health = running & (states == NONE) & (taught > 2 * SETTLING)
        states[without_health] = unknown
        departed = (states == unknown) & (named != healthy)
        fitting = (named != UNKNOWN) & (without_health | departed)
        states[fitting] = named[fitting]
        verdicts.confidences[fitting] = confidences[fitting]

    def save_progress(self) -> Saved:
        return {
            "label": np.array([self._last]),
            "label_rows": np.array([self._age]),
            "features": self._smoothed.copy(),
        }

    def restore_progress(self, saved: Saved) -> None:
        self._last = saved["label"].item()
        self._age = saved["label_rows"].item()
        self._smoothed[:] = saved["features"]

    def _features(
        self, signals: Floats, predicted: Floats, restarts: Flags, running: Flags
    ) -> Floats:
        errors = np.abs(signals[:, -predicted.shape[1] :] - predicted)
        features = np.where(running[:, None], np.column_stack([signals, errors]), np.nan)
        smooth_rows(features, restarts, self._smoothed)
        features[~running] = np.nan
        return features

    def _ages(self, labels: Integers) -> Integers:
        places = np.arange(len(labels))
        changed = np.diff(labels, prepend=self._last) != 0
        ages = places - np.maximum.accumulate(np.where(changed, places, -1 - self._age))
        self._last = int(labels[-1])
        self._age = int(ages[-1])
        return ages
