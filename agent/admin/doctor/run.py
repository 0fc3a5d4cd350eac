"""Run every check side by side, so that one that fails or hangs hides no other."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from agent.admin.doctor import home_checks, service_checks
from agent.admin.doctor.findings import Check, Finding, Findings, Visit, fault
from agent.admin.google import checks as google_checks
from agent.core.errors import InputError, Outage, Rejected, SignedOut
from agent.core.log import describe
from agent.text.strings import one_line
from agent.wiring import Services

_CHECKS: dict[str, Check] = {
    "settings": home_checks.settings,
    "redis": home_checks.redis,
    "pipeline queue": partial(home_checks.queue, task="tick", vital="tick"),
    "clones queue": partial(home_checks.queue, task="pulse", vital="clones"),
    "sign-in": google_checks.sign_in,
    "calendar": google_checks.calendar,
    "other calendars": google_checks.other_calendars,
    "inbox": google_checks.inbox,
    "sender check": google_checks.sender,
    "models": service_checks.models,
    "alerts": service_checks.alerts,
    "vault": home_checks.vault,
    "memory": home_checks.memory,
}
_SPARE_SECONDS = 20  # for loading the SDKs on a small machine


def examine(home: Path, open_services: Callable[[], Services], *, timeout: float, alert: bool = False) -> list[Finding]:
    checks: dict[str, Callable[[], Findings]]
    redact: Callable[[str], str]
    try:
        services = open_services()
    except InputError as error:
        fix = "Mend the settings. Most other checks need them, and were not made."
        faults = [fault(line, fix) for line in str(error).split("\n")]
        checks, redact = {"settings": lambda: iter(faults)}, str
    else:
        settings = services.settings
        hurried = settings.model_copy(
            update={"google": settings.google.model_copy(update={"timeout_seconds": timeout})}
        )
        visit, redact = Visit(Services(hurried, services.enqueue, services.clock), timeout, alert), services.redact
        checks = {name: partial(check, visit) for name, check in _CHECKS.items()}
        checks |= {f"mcp {name}": partial(service_checks.mcp_server, visit, name) for name in settings.mcp}
    checks |= {"skills": partial(home_checks.skills, home), "disk": partial(home_checks.disk, home)}
    return [
        replace(finding, check=name, detail=one_line(redact(finding.detail), 1000))
        for name, findings in _side_by_side(checks, 2 * timeout + _SPARE_SECONDS).items()
        for finding in findings
    ]


def _side_by_side(checks: dict[str, Callable[[], Findings]], seconds: float) -> dict[str, list[Finding]]:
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


def _run(check: Callable[[], Findings], found: list[Finding]) -> None:
    try:
        for finding in check():
            found.append(finding)
    except SignedOut as error:
        found.append(fault(str(error).replace(" Run `morrow auth`.", ""), "Run `morrow auth`."))
    except Outage as error:
        found.append(fault(str(error), f"Check that {error.service} is up and can be reached from here."))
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
