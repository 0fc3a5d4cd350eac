"""What a check of the doctor's is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from agent.wiring import Services


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "fault"]
    detail: str
    fix: str = ""
    check: str = ""


@dataclass(frozen=True)
class Visit:
    services: Services
    timeout: float
    alert: bool  # a test alert was asked for


Findings = Iterator[Finding]
Check = Callable[[Visit], Findings]


def ok(detail: str) -> Finding:
    return Finding("ok", detail)


def warning(detail: str, fix: str = "") -> Finding:
    return Finding("warning", detail, fix)


def fault(detail: str, fix: str = "") -> Finding:
    return Finding("fault", detail, fix)
