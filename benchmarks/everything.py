"""Every estimator, message format and file format, through the library, replay and the service.

pip install '.[benchmark]' && python benchmarks/everything.py    (needs Mosquitto; about 15 minutes)
"""

import subprocess
import sys
from pathlib import Path

PARTS = {
    "Estimators, in the library": ["kernels.py"],
    "auto, in the library": ["auto.py"],
    "Estimators, in replay and live": ["interfaces.py"],
    "Message formats": ["messages.py"],
    "File formats, in replay": ["files.py"],
    "A fleet of rls": ["fleet.py", "rls", "10000", "900"],
    "A fleet of auto": ["fleet.py", "auto", "2000", "8300"],
}

if __name__ == "__main__":
    for title, (script, *arguments) in PARTS.items():
        print(f"\n## {title}\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
