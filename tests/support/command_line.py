import pytest

from duhamel.daemon.cli import main


@pytest.fixture
def duhamel(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run
