import pytest

from duhamel.adapters.tables.names import Wanted
from duhamel.adapters.tables.options import FileOptions
from duhamel.adapters.tables.reader import TableFile


@pytest.fixture
def read(tmp_path):
    """Reads the signals u and y from a path, or from a file with the given content."""

    def run(content, names=("u", "y"), period=None, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "log.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        wanted = [Wanted([name], name) for name in names]
        return TableFile(path, FileOptions(**options)).read(wanted, period)

    return run
