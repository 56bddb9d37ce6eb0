import sys
from contextlib import ExitStack

import pytest

from duhamel.estimators.core import taking_turns
from duhamel.estimators.core.taking_turns import turn


def read_in_turn(lock, result):
    with turn(lock):
        return list(result)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no flock")
def test_the_second_waits_for_the_result_of_the_first(tmp_path, monkeypatch):
    result = []
    with ExitStack() as first:
        first.enter_context(turn(tmp_path / "lock"))

        def finish_the_first(_):
            result.append("done")
            first.close()

        monkeypatch.setattr(taking_turns.time, "sleep", finish_the_first)
        assert read_in_turn(tmp_path / "lock", result) == ["done"]


def test_a_turn_that_has_hung_or_cannot_be_taken_stops_no_one(tmp_path, monkeypatch):
    monkeypatch.setattr(taking_turns, "PATIENCE", 0.1)
    with turn(tmp_path / "lock"):
        assert read_in_turn(tmp_path / "lock", [1]) == [1]
    assert read_in_turn(tmp_path / "no folder" / "lock", [1]) == [1]
