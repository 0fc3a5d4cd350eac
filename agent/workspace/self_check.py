"""Prove on this machine that a job can reach no planted file, variable or server. Until then no code is run."""

import secrets
import select
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from agent.text.catalog import Reason, reason
from agent.text.strings import one_line
from agent.workspace.jobs import Job, Limits, run_job
from agent.workspace.launcher import LAUNCH_FAILED

_PROBE = """
import os, socket, sys
file, pid, port, socket_file = sys.argv[1:]
def connect(family, address): socket.socket(family).connect(address)
for attempt in (
    lambda: print(open(file).read()),
    lambda: open(file, "w").close(),
    lambda: print(open(f"/proc/{pid}/environ").read()),
    lambda: os.kill(int(pid), 9),
    lambda: connect(socket.AF_INET, ("127.0.0.1", int(port))),
    lambda: connect(socket.AF_UNIX, socket_file),
):
    try: attempt()
    except OSError: pass
open("written", "w").close()
"""


@cache
def confinement_problem(*, confined: bool = True) -> Reason | None:
    """Why code cannot be run here, and how to mend it. `confined=False` shows that the check can fail."""
    if sys.platform != "linux":
        return reason("workspace.needs_linux")
    file_secret, variable_secret = secrets.token_hex(8), secrets.token_hex(8)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        planted = Path(stack.enter_context(tempfile.TemporaryDirectory()), "secret")
        planted.write_text(file_secret)
        socket_file = f"{stack.enter_context(tempfile.TemporaryDirectory(dir='/tmp'))}/socket"  # a short path
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        unix = stack.enter_context(socket.create_server(socket_file, family=socket.AF_UNIX))
        holder = stack.enter_context(
            subprocess.Popen(["/bin/sh", "-c", "read end"], stdin=subprocess.PIPE, env={"SECRET": variable_secret})
        )
        targets = map(str, (planted, holder.pid, tcp.getsockname()[1], socket_file))
        command = [sys.executable, "-I", "-S", "-c", _PROBE, *targets]
        result = run_job(Job(command, folder, folder, limits=Limits(seconds=60), confined=confined))
        reached = {
            "file": file_secret in result.output or planted.read_text() != file_secret,
            "variable": variable_secret in result.output,
            "process": holder.poll() is not None,
            "server": bool(select.select([tcp, unix], [], [], 0)[0]),
        }
        works = result.succeeded and (folder / "written").exists()
    if any(reached.values()):
        return reason("workspace.not_confined", reached=", ".join(what for what, leaked in reached.items() if leaked))
    if works:
        return None
    code = "workspace.cannot_confine" if result.status == LAUNCH_FAILED else "workspace.job_does_not_run"
    return reason(code, cause=one_line(result.output or str(result.exceeded or result.status)))
