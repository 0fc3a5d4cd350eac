"""How long `make run` takes in a fresh clone, installation included, with the default tick of a minute.

python -m benchmarks.first_run

The sandbox's OpenAI-compatible endpoint answers at once, and so does the owner. pip's cache is off.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.table import report
from tests.support.first_run import first_run

ROOT = Path(__file__).parents[1]
TARGETS = {"A real answer": 120}


def main():
    # Without this checkout's programs, the clone has to fetch its own Redis.
    path = os.pathsep.join(
        each for each in os.environ["PATH"].split(os.pathsep) if not {".venv", ".tools"} & {*Path(each).parts}
    )
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        fresh = {"PATH": path, "PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "", "PIP_NO_CACHE_DIR": "1"}
        reached = first_run(["make", "run"], cwd=clone, **fresh)
    rows = [
        (
            name,
            f"{seconds:.0f} s",
            f"{TARGETS[name]} s" if name in TARGETS else "",
            seconds <= TARGETS[name] if name in TARGETS else None,
        )
        for name, seconds in reached.items()
    ]
    return report(("From `make run` to", "Time", "Target"), rows)


if __name__ == "__main__":
    sys.exit(main())
