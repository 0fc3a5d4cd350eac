"""Which models are failing. All runs share this, so that they back off together, and health is judged from it."""

from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import BaseModel, ValidationError

from agent.core.clock import Clock
from agent.core.errors import Outage
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.settings.providers import ModelChoice
from agent.models.provider import AccountProblem, ProblemKind, TimedOut, Unavailable
from agent.store.flags import Flags
from agent.store.notices import Notices
from agent.store.vitals import Trouble, Vitals
from agent.text.catalog import Reason, reason
from agent.text.strings import escape_markdown

_LONGEST_PAUSE_RETRIES = 30
_LOST_BEFORE_A_PING = 2
_KEEP = timedelta(days=1)
_FAILING = "model:failing"  # the first choice of the tier whose failure health shows


class Setback(BaseModel, frozen=True):
    """A model's failures since it last answered."""

    detail: str
    count: int
    lost: int  # calls that may have been billed
    until: datetime  # until then a fallback is tried first
    blocked: bool  # and until then this model is not tried at all
    refused: ProblemKind | None = None
    retry_after: float = 0
    timed_out: bool = False

    @property
    def needs_ping(self) -> bool:
        """A lost call counts against the budget, so after a few, a tiny one tests the connection first."""
        return self.lost >= _LOST_BEFORE_A_PING


def fix_for(kind: ProblemKind, model: ModelChoice) -> Reason:
    provider = model.provider
    return reason(
        f"models.fix_{kind}", provider=provider.label, name=provider.name, key=provider.key_setting, model=model.id
    )


class Availability:
    def __init__(
        self, vitals: Vitals, flags: Flags, notices: Notices, redact: Redactor, settings: Settings, clock: Clock
    ) -> None:
        self._vitals = vitals
        self._flags = flags
        self._notices = notices
        self._redact = redact
        self._settings = settings
        self._clock = clock

    def setback(self, model: ModelChoice) -> Setback | None:
        try:
            return Setback.model_validate_json(self._flags.value(_flag(model)))
        except ValidationError:
            return None

    def in_order_to_try(self, models: list[ModelChoice]) -> list[tuple[ModelChoice, Setback | None]]:
        """Those that failed a moment ago go last, and blocked ones are left out."""
        ready, resting = [], []
        for model in models:
            setback = self.setback(model)
            if setback is None or setback.until <= self._clock():
                ready.append((model, setback))
            elif not setback.blocked:
                resting.append((model, setback))
        return [*ready, *resting]

    def failed(self, model: ModelChoice, error: Unavailable | AccountProblem, *, after_ping: bool = False) -> None:
        before, down = self.setback(model), error if isinstance(error, Unavailable) else None
        count, lost = (before.count, before.lost) if before else (0, 0)
        was_lost, retry_after = (down.maybe_billed, down.retry_after) if down else (False, 0)
        pause = min(2 ** min(count, 10), _LONGEST_PAUSE_RETRIES) * self._settings.retry
        setback = Setback(
            detail=self._redact(str(error)),
            count=count + 1,
            lost=lost + was_lost,
            until=self._clock() + pause,
            blocked=down is None or (was_lost and after_ping),  # a ping got through, so only waiting limits the cost
            refused=error.kind if isinstance(error, AccountProblem) else None,
            retry_after=retry_after,
            timed_out=isinstance(error, TimedOut),
        )
        whole_account = setback.refused not in (None, "model", "web_tools")
        for each in self._settings.models:
            if each.full_name == model.full_name or (whole_account and each.provider.name == model.provider.name):
                self._flags.set(_flag(each), setback.model_dump_json(), _KEEP)

    def none_answered(self, models: list[ModelChoice]) -> Outage:
        """Tell health, and return what to raise."""
        first, now = models[0], self._clock()
        setbacks = [setback for model in models if (setback := self.setback(model))]
        if len(setbacks) < len(models):  # one has answered another run since
            return Outage(first.provider.label, "no answer")
        setback = setbacks[0]
        causes = (f"{model.provider.label}: {each.detail}" for model, each in zip(models, setbacks, strict=True))
        timed_out = any(each.timed_out for each in setbacks)
        trouble = Trouble(
            cause=reason("models.timed_out" if timed_out else "common.verbatim", text="; ".join(causes)),
            fix=fix_for(setback.refused, first) if setback.refused else None,
            refused_by="model" if setback.refused else "",
        )
        self._vitals.failed("model", trouble)
        self._flags.set(_FAILING, first.name, _KEEP)
        everyone = [self.setback(model) for model in self._settings.models]
        pause = min(each.until - now if each and each.refused else timedelta(0) for each in everyone)
        if pause > timedelta(0):
            self._vitals.hold_off("model", setback.detail, pause)  # so that no run is even woken
        wait = min((each.until - now).total_seconds() if each.blocked else each.retry_after for each in setbacks)
        return Outage(first.provider.label, f"refused: {setback.detail}" if setback.refused else setback.detail, wait)

    def answered(self, model: ModelChoice, first_choice: ModelChoice) -> None:
        with suppress(Outage):  # the reply is paid for, and must not be lost over this
            self._flags.clear(_flag(model))
            if not self._another_tier_is_stuck(model, first_choice):
                self._vitals.succeeded("model")
            if model != first_choice:
                self._tell_of_fallback(first_choice, model)

    def _another_tier_is_stuck(self, model: ModelChoice, first_choice: ModelChoice) -> bool:
        name = self._flags.value(_FAILING)
        failing = next((each for each in self._settings.models if each.name == name), None)
        setback = self.setback(failing) if failing and failing != first_choice else None
        if failing and setback and (setback.refused in ("model", "web_tools") or failing.provider != model.provider):
            return True
        if name:
            self._flags.clear(_FAILING)
        return False

    def _tell_of_fallback(self, first_choice: ModelChoice, used: ModelChoice) -> None:
        """Once for each provider, until a whole day passes with no need of a fallback."""
        flag, setback = f"model:fell back:{first_choice.provider.name}", self.setback(first_choice)
        if setback and not self._flags.value(flag):
            translate = self._settings.translate
            fix = translate(fix_for(setback.refused, first_choice)) if setback.refused else ""
            text = translate("models.fell_back", model=first_choice.name, cause=setback.detail, used=used.name)
            self._notices.tell(flag, escape_markdown(f"{text} {fix}".strip()), quiet_for=_KEEP)
        self._flags.set(flag, keep=_KEEP)


def _flag(model: ModelChoice) -> str:
    """It depends on the provider's settings, so that correcting one ends the pause."""
    return f"model:setback:{stable_key(model.id, model.provider, model.provider.api_key)}"
