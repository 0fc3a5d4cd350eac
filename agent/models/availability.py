"""Record how calls to the model end, for health and for the back-off that all runs share."""

from contextlib import suppress

from agent.core.errors import Outage
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.models.provider import AccountProblem, Unavailable
from agent.store.flags import Flags
from agent.store.vitals import Trouble, Vitals
from agent.text.catalog import reason, verbatim

_LONGEST_HOLD_RETRIES = 30


class Availability:
    def __init__(self, vitals: Vitals, flags: Flags, redact: Redactor, settings: Settings) -> None:
        self._vitals = vitals
        self._flags = flags
        self._redact = redact
        self._settings = settings

    def succeeded(self) -> None:
        with suppress(Outage):  # the reply is paid for, and must not be lost over this
            self._vitals.succeeded("model")
            self._flags.clear("model:refusals")

    def failed(self, error: Unavailable | AccountProblem) -> Outage:
        """Returns what to raise."""
        detail = self._redact(str(error))
        if isinstance(error, Unavailable):
            self._vitals.failed("model", Trouble(cause=verbatim(f"unavailable: {detail}")))
            return Outage("Claude", detail, error.retry_after)
        count = int(self._flags.value("model:refusals") or 0)
        self._flags.set("model:refusals", str(min(count + 1, 10)))
        trouble = Trouble(cause=verbatim(detail), fix=reason("health.fix_claude"), refused_by="model")
        self._vitals.failed("model", trouble)
        self._vitals.hold_off("model", detail, min(2**count, _LONGEST_HOLD_RETRIES) * self._settings.retry)
        return Outage("Claude", f"refused: {detail}")
