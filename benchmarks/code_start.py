"""How long a trivial confined job takes, from the call to its result: `python -m benchmarks.code_start`."""

import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

from agent.core.settings.workspace import WorkspaceLimits
from agent.workspace.code import CodeRunner
from agent.workspace.folders import Workspaces

JOBS, TARGET_SECONDS = 30, 0.2


def main():
    with tempfile.TemporaryDirectory() as folder:
        runner = CodeRunner(Path(folder), WorkspaceLimits())
        if problem := runner.problem():
            sys.exit(problem.words("en"))
        workspace = Workspaces(Path(folder), 2**20, 10).of(SimpleNamespace(thread=None, root="run"))
        seconds = []
        for _ in range(JOBS):
            began = time.perf_counter()
            assert runner.run(workspace, "print(1)", "python", [], threading.Event()).job.output == "1\n"
            seconds.append(time.perf_counter() - began)
    print(f"{JOBS} jobs: median {statistics.median(seconds):.3f} s, worst {max(seconds):.3f} s")
    sys.exit(max(seconds) > TARGET_SECONDS)


if __name__ == "__main__":
    main()
