"""Runs a `duhamel` command in a process of its own, forked from one that has loaded it all.

A start from nothing spends two seconds on imports and kernels, and the tests make hundreds.
"""

import multiprocessing
import os
import subprocess
import sys

CAN_FORK = sys.platform == "linux"  # Elsewhere the system's own libraries may not survive it.


class Fork:
    """What the tests use of `subprocess.Popen`. Its output is added to the files given."""

    def __init__(self, arguments, cwd, stdout, stderr):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["preloaded"])
        setting = list(map(str, arguments)), dict(os.environ), cwd, stdout, stderr
        self._process = context.Process(target=_run, args=setting)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("duhamel", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _run(arguments, environment, cwd, stdout, stderr):
    from duhamel.daemon.cli import main

    for stream, path in ((sys.stdout, stdout), (sys.stderr, stderr)):
        with path.open("ab") as file:
            os.dup2(file.fileno(), stream.fileno())
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    sys.exit(main(arguments))
