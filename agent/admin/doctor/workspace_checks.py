"""The doctor's check of running code."""

from agent.admin.doctor.findings import Findings, ok, warning
from agent.workspace.code import CodeRunner


def code(runner: CodeRunner) -> Findings:
    if problem := runner.problem():
        yield warning("run_code is off, because code is run confined or not at all.", problem.words("en"))
        return
    libraries = ", ".join(runner.libraries()) or "the standard library only"
    yield ok(f"A test job reached no planted file, variable, process or server. Python has {libraries}.")
    if not runner.libraries():
        yield ok(
            "`sh scripts/code-libraries.sh PYTHON` adds pandas and the rest. `make run` does it in the background."
        )
