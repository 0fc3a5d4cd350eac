"""How soon the two commonest commands answer, and whether they import an SDK.

python -m benchmarks.startup
"""

import os
import resource
import statistics
import subprocess
import sys
import time

from benchmarks.rig import isolate, own_redis, own_world
from benchmarks.table import report

RUNS = 9
MOST_SECONDS = 0.6  # about half a second
SDKS = {"anthropic", "googleapiclient", "google_auth_oauthlib", "google.auth", "celery", "mcp", "flask", "apprise"}
ANSWERS = {"--help": "Usage: morrow", "status": "Morrow: "}


def run(home, command, *options):
    # An installed Morrow keeps its bytecode.
    environment = os.environ | {"MORROW_HOME": str(home), "PYTHONDONTWRITEBYTECODE": ""}
    words = [sys.executable, *options, "-m", "agent", command]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=60)
    assert ANSWERS[command] in done.stdout, done.stderr
    return done


def timed(home, command):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    run(home, command)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(home, command):
    imported = {line.rpartition("|")[2].strip() for line in run(home, command, "-X", "importtime").stderr.splitlines()}
    assert "typer" in imported
    wall, cpu = map(statistics.median, zip(*(timed(home, command) for _ in range(RUNS)), strict=True))
    sdks = ", ".join(sorted(SDKS & imported))
    met = wall <= MOST_SECONDS and not sdks
    return f"`morrow {command}`", f"{wall:.2f} s", f"{cpu:.2f} s", sdks or "none", f"{MOST_SECONDS} s, no SDK", met


def main():
    isolate()
    with own_redis() as server, own_world(server) as world:
        world.boot()
        rows = [measure(world.home, command) for command in ANSWERS]
    return report((f"Median of {RUNS}", "Wall", "CPU", "SDKs imported", "Target"), rows)


if __name__ == "__main__":
    sys.exit(main())
