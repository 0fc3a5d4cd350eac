"""Run every check in parallel, so that one that fails or hangs hides no other."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from agent.admin.doctor import home_checks
from agent.admin.doctor.checklist import list_checks
from agent.admin.doctor.findings import Checks, Finding, fault
from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import describe
from agent.text.strings import one_line
from agent.wiring import Services

_SPARE_SECONDS = 20  # for loading the SDKs on a small machine


def examine(home: Path, open_services: Callable[[], Services], *, timeout: float, alert: bool = False) -> list[Finding]:
    checks: Checks
    redact: Callable[[str], str]
    try:
        services = open_services()
        checks, redact = list_checks(services, timeout=timeout, send_alert=alert), services.redact
    except InputError as error:
        fix = "Correct the settings. Most other checks need them, and were not made."
        faults = [fault(line, fix) for line in str(error).split("\n")]
        checks, redact = {"settings": lambda: faults}, str
    checks |= {"skills": partial(home_checks.skills, home), "disk": partial(home_checks.disk, home)}
    return [
        replace(finding, check=name, detail=one_line(redact(finding.detail), 1000))
        for name, findings in _run_in_parallel(checks, 2 * timeout + _SPARE_SECONDS).items()
        for finding in findings
    ]


def _run_in_parallel(checks: Checks, seconds: float) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {name: [] for name in checks}
    threads = {name: threading.Thread(target=_run, args=(checks[name], found[name]), daemon=True) for name in checks}
    deadline = time.monotonic() + seconds
    for thread in threads.values():
        thread.start()
    for name, thread in threads.items():
        thread.join(max(0, deadline - time.monotonic()))
        if thread.is_alive():
            found[name] = [*found[name], fault(f"No answer in {seconds:g} seconds.", "Try a longer --timeout.")]
    return found


def _run(check: Callable[[], Iterable[Finding]], found: list[Finding]) -> None:
    try:
        for finding in check():
            found.append(finding)
    except Outage as error:
        fix = error.fix.words("en") if error.fix else f"Check that {error.service} is up and can be reached from here."
        found.append(fault(str(error).removesuffix(f" {fix}"), fix))
    except (InputError, Rejected) as error:
        found.append(fault(str(error)))
    except Exception as error:
        found.append(fault(f"The check could not be made: {describe(error)}"))


def report(findings: list[Finding]) -> str:
    width = max(len(finding.check) for finding in findings)
    lines = []
    for finding in findings:
        level = "FAULT" if finding.level == "fault" else finding.level
        lines.append(f"{level:<8} {finding.check:<{width}}  {finding.detail}")
        if finding.fix:
            lines.append(f"{'':<8} {'':<{width}}  → {finding.fix}")
    faults, warnings = (sum(finding.level == level for finding in findings) for level in ("fault", "warning"))
    return "\n".join([*lines, "", f"{faults} fault{'s' * (faults != 1)}, {warnings} warning{'s' * (warnings != 1)}."])
