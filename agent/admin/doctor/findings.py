"""What a check of the doctor's is, and what it finds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "fault"]
    detail: str
    fix: str = ""
    check: str = ""  # filled in by whoever runs the check


Findings = Iterator[Finding]
# Checks by name, in the order shown. Each runs in a thread of its own, and an exception from it is a fault.
Checks = dict[str, Callable[[], Iterable[Finding]]]


def ok(detail: str) -> Finding:
    return Finding("ok", detail)


def warning(detail: str, fix: str = "") -> Finding:
    return Finding("warning", detail, fix)


def fault(detail: str, fix: str = "") -> Finding:
    return Finding("fault", detail, fix)
