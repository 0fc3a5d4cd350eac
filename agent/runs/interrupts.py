"""The exceptions that stop an attempt early. Tools let them pass."""

from datetime import datetime

from agent.core.run import Outcome, Run
from agent.text.catalog import Reason, verbatim


class Interrupt(Exception):
    pass


class Ended(Interrupt):
    """The run is over. A string is kept untranslated, and for "done" it becomes the result."""

    def __init__(self, outcome: Outcome, reason: Reason | str, *, quiet: bool = False) -> None:
        super().__init__(outcome)
        self.outcome = outcome
        self.reason = verbatim(reason) if isinstance(reason, str) else reason
        self.quiet = quiet

    def apply(self, run: Run, now: datetime) -> Run:
        if self.outcome == "done":
            return run.finish(self.reason.words("en"), now, quiet=self.quiet)
        return run.end(self.outcome, self.reason, now, quiet=self.quiet)


class AlreadySettled(Ended):
    """A stamp or a handled mark shows that the run ended and was settled, in a ledger that is gone."""

    def apply(self, run: Run, now: datetime) -> Run:
        return super().apply(run, now).settle()


class Waiting(Interrupt):
    """The run stays owed, and this attempt does not count."""

    def __init__(self, reason: Reason, until: datetime | None = None) -> None:
        super().__init__("waiting")
        self.reason = reason
        self.until = until
