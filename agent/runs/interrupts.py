"""The ways in which an attempt stops early. They pass through tools untouched."""

from datetime import datetime

from agent.core.run import Outcome


class Interrupt(Exception):
    pass


class Ended(Interrupt):
    """The run is over, for a reason that the owner may read."""

    def __init__(self, outcome: Outcome, reason: str, *, quiet: bool = False) -> None:
        super().__init__(outcome)
        self.outcome = outcome
        self.reason = reason
        self.quiet = quiet

    def changes(self, now: datetime) -> dict[str, object]:
        said = "result" if self.outcome == "done" else "error"
        return {"outcome": self.outcome, said: self.reason, "quiet": self.quiet, "ended": now, "waiting": ""}


class AlreadySettled(Ended):
    """A stamp or label shows that the run ended, and was settled, in a ledger that is gone."""

    def changes(self, now: datetime) -> dict[str, object]:
        return super().changes(now) | {"settled": True}


class Waiting(Interrupt):
    """The run stays owed, and this attempt does not count."""

    def __init__(self, reason: str, until: datetime | None = None) -> None:
        super().__init__("waiting")
        self.reason = reason
        self.until = until
