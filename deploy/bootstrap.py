"""Sets up `.venv` in the checkout with nothing but Python, then runs the demo or the tests.

python3 deploy/bootstrap.py demo [OPTIONS]
python3 deploy/bootstrap.py test [PYTEST OPTIONS]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
COMMANDS = {"demo": ["duhamel", "demo"], "test": ["pytest", "-n", "auto", "--maxprocesses", "4"]}


def install(extra: str) -> None:
    stamp, project = ENVIRONMENT / f"installed-{extra}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing into {ENVIRONMENT} ...", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "--editable", f".[{extra}]"], cwd=ROOT):
        sys.exit("The installation failed: see pip's message above.")
    stamp.write_bytes(project)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("duhamel needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    install(sys.argv[1])
    program, *arguments = *COMMANDS[sys.argv[1]], *sys.argv[2:]
    os.chdir(ROOT)
    if os.name == "nt":  # There, exec returns to the shell at once.
        sys.exit(subprocess.call([PROGRAMS / program, *arguments]))
    os.execv(PROGRAMS / program, [program, *arguments])


if __name__ == "__main__":
    main()
