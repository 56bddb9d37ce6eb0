import contextlib

import pytest
from mock_broker import MockBroker
from rig import MOSQUITTO, Broker, Client, Daemon, Program, needs


class Bench(contextlib.ExitStack):
    """Makes brokers, daemons and clients, and ends them all afterwards."""

    def __init__(self, folders):
        super().__init__()
        self._folders = folders

    def broker(self, *lines, embedded=False, start=True):
        broker = self._own(Broker(self._folders.mktemp("broker"), lines, embedded))
        if start:
            broker.start()
        return broker

    def mock_broker(self, tls=None, **announced):
        return self.enter_context(MockBroker(tls, **announced))

    def daemon(self, broker, models, start=True, **settings):
        daemon = self._own(Daemon(self._folders.mktemp("daemon"), broker, models, **settings))
        if start:
            daemon.start()
        return daemon

    def client(self, broker, topic="duhamel/#", user=None):
        return self.enter_context(Client(broker, topic, user))

    def program(self, *command, forked=False):
        return self._own(Program(self._folders.mktemp("program"), command, forked))

    def _own(self, program):
        self.callback(self._end, program)
        return program

    @staticmethod
    def _end(program):
        program.kill()
        if (program.folder / "log").exists():
            print(program.log)  # Shown if a test fails.
            assert isinstance(program, Broker) or "Traceback" not in program.log


@pytest.fixture
def bench(tmp_path_factory):
    with Bench(tmp_path_factory) as bench:
        yield bench


@pytest.fixture(scope="module")
def shared_bench(tmp_path_factory):
    with Bench(tmp_path_factory) as bench:
        yield bench


@pytest.fixture
def mosquitto():
    """For tests that the embedded broker cannot serve."""
    needs("Mosquitto", MOSQUITTO)
