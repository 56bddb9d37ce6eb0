"""Sets up `.venv` in the checkout with nothing but Python, then runs the demo or the tests.

python3 deploy/bootstrap.py demo [OPTIONS]
python3 deploy/bootstrap.py test [PYTEST OPTIONS]
python3 deploy/bootstrap.py develop    only installs: what the tests and the linters need
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINNED = (ROOT / ".python-version").read_text().strip()
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
EXTRAS = {"demo": ["demo"], "test": ["test"], "develop": ["lint", "test"]}
COMMANDS = {"demo": ["duhamel", "demo"], "test": ["pytest", "-n", "auto", "--maxprocesses", "4"]}


def output_of(*command: str) -> str:
    """Empty if the program is missing or fails, as a version manager's shim may."""
    try:
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def is_pinned(*python: str) -> bool:
    return output_of(*python, "--version").startswith(f"Python {PINNED}.")


def find_python() -> list[str]:
    """This interpreter, or one that the PATH, Windows' launcher or uv knows."""
    for python in ([sys.executable], [f"python{PINNED}"], ["py", f"-{PINNED}"]):
        if is_pinned(*python):
            return python
    if managed := output_of("uv", "python", "find", PINNED):
        return [managed]
    sys.exit(
        f"duhamel needs Python {PINNED}: get it with `uv python install {PINNED}`, "
        f"`pyenv install {PINNED}` or from python.org, then run this again."
    )


def install(extras: list[str]) -> None:
    python = str(PROGRAMS / "python")
    if not is_pinned(python) and subprocess.call(
        [*find_python(), "-m", "venv", "--clear", str(ENVIRONMENT)]
    ):
        sys.exit(f"Could not make {ENVIRONMENT}: see the message above.")
    project = (ROOT / "pyproject.toml").read_bytes()
    stamps = [ENVIRONMENT / f"installed-{extra}" for extra in extras]
    if all(stamp.exists() and stamp.read_bytes() == project for stamp in stamps):
        return
    print(f"Installing into {ENVIRONMENT} ...", flush=True)
    pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "--editable", f".[{','.join(extras)}]"]):
        sys.exit("The installation failed: see pip's message above.")
    for stamp in stamps:
        stamp.write_bytes(project)


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in EXTRAS:
        sys.exit(__doc__)
    _, task, *options = sys.argv
    os.chdir(ROOT)
    install(EXTRAS[task])
    if task not in COMMANDS:
        return
    program, *arguments = *COMMANDS[task], *options
    if os.name == "nt":  # There, exec returns to the shell at once.
        sys.exit(subprocess.call([PROGRAMS / program, *arguments]))
    os.execv(PROGRAMS / program, [program, *arguments])


if __name__ == "__main__":
    main()
