import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    tops = [ROOT / top for top in ("adapters", "daemon", "estimators")]
    found = [file.parent.relative_to(ROOT) for top in tops for file in top.rglob("__init__.py")]
    assert sorted(listed) == sorted(".".join(["duhamel", *folder.parts]) for folder in found)


def test_the_library_stands_alone():
    code = "import sys; from duhamel.estimators import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "duhamel.estimators.online.pool" in loaded
    assert not {"duhamel.adapters", "duhamel.daemon", "aiomqtt"} & set(loaded)
