"""Run a parser in a process of its own: under limits everywhere, and confined wherever code can be."""

import json
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.workspace.jobs import Job, Limits, run_job
from agent.workspace.self_check import confinement_problem

LIMITS = Limits(seconds=60, memory=768 * 2**20, disk=500 * 2**20)

_PACKAGE = Path(__file__).parents[1]
_AT_ONCE = threading.Semaphore(2)  # in one worker, however many clones it runs
# The package is loaded by its own path: the folder above it may hold the owner's files, and so cannot be listed.
_START = """
import importlib.util, sys
package, *libraries = sys.argv[1:]
sys.path += libraries
spec = importlib.util.spec_from_file_location("agent", package + "/__init__.py")
spec.loader.exec_module(sys.modules.setdefault("agent", importlib.util.module_from_spec(spec)))
from agent.documents.parse import main
main()
"""


def run_in_child(action: Literal["read", "defuse"], files: Sequence[Attachment], **options: str) -> bytes:
    """What `agent.documents.parse.main` wrote. Raises InputError however the parser fails."""
    libraries = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
    with _AT_ONCE, tempfile.TemporaryDirectory(prefix="morrow-document-") as name:
        folder, scratch = Path(name, "files"), Path(name, "scratch")
        folder.mkdir()
        scratch.mkdir()
        for number, file in enumerate(files):
            (folder / str(number)).write_bytes(file.content)
        labels = [(file.name, file.content_type, file.charset) for file in files]
        (folder / "request").write_text(json.dumps({"action": action, "files": labels, **options}))
        command = [sys.executable, "-I", "-B", "-c", _START, str(_PACKAGE), *libraries]
        readable = [_PACKAGE, *map(Path, libraries)]
        result = run_job(Job(command, folder, scratch, readable, limits=LIMITS, confined=not confinement_problem()))
        if result.succeeded and (folder / "result").exists():
            return (folder / "result").read_bytes()
        if result.succeeded:
            raise InputError((folder / "error").read_text(encoding="utf-8"))
    if result.exceeded == "time":
        raise InputError(f"Reading the file took more than {LIMITS.seconds:g} seconds, so it was stopped.")
    if result.exceeded or result.status < 0:  # a library that is refused memory aborts
        raise InputError(f"The file is damaged, or needs more than {LIMITS.memory // 2**20} MiB of memory to read.")
    raise InputError(f"The document reader did not start: {result.output.strip().rpartition(chr(10))[2][:300]}")
