"""What a line of health is, and the three ways to add one: a step, an account, or a function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum

from agent.text.catalog import Reason, reason


class Severity(IntEnum):
    """A fault shares the alert of any that is at least as severe, since that one probably explains it."""

    WARNING = 1
    BACKLOG = 2
    MODEL = 3
    SERVICE = 4
    STOPPED = 5


@dataclass(frozen=True)
class Check:
    """One line of health, in the owner's language. Anyone may read `detail` and `fix`."""

    name: str
    ok: bool
    detail: str
    fix: str = ""
    cause: str = ""  # an error's own words, which may name a path or a calendar: for the owner only
    severity: Severity = Severity.BACKLOG
    clears_on_start: bool = False  # it is expected to be red until Morrow has started


@dataclass(frozen=True)
class Step:
    """Work that must succeed at every tick, and says so with `Vitals.succeeded(name)`."""

    name: str
    label: Reason  # the subject of a sentence, such as "Reading the calendar"
    severity: Severity = Severity.SERVICE
    reaches_owner: bool = False  # while all such steps fail, no channel can tell the owner anything


ExtraCheck = Callable[[datetime], Check | None]


@dataclass(frozen=True)
class Watched:
    """What this installation's health covers, besides the lines that every one has."""

    steps: Sequence[Step]
    accounts: Mapping[str, Reason] = field(default_factory=dict)  # a label for each `SignedOut.account`
    extra_checks: Mapping[str, ExtraCheck] = field(default_factory=dict)


TICK = Step("tick", reason("health.step_tick"), Severity.STOPPED)
CLONES = Step("clones", reason("health.step_clones"), Severity.STOPPED)
