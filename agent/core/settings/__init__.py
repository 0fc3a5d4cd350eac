"""Every setting, with its default. One module for each group of sections; `agent.core.home` reads them from disk."""

import hashlib
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, cast
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from agent.core.clock import Clock, parse_day, parse_moment, system_clock
from agent.core.errors import InputError
from agent.core.settings.accounts import Account, check_account_name
from agent.core.settings.alerts import Alerts, Heartbeat
from agent.core.settings.asked import Asked, Trip
from agent.core.settings.calendars import CalDav, CalendarKind, Google
from agent.core.settings.clones import TOOLSETS, Clones, McpServer, check_server_name
from agent.core.settings.fields import ADDRESS, Section
from agent.core.settings.hooks import Hook, check_hook_name
from agent.core.settings.hours import is_within
from agent.core.settings.mail import Mail, MailServers
from agent.core.settings.messengers import Matrix, Telegram, Voice
from agent.core.settings.models import Budget, Model, Price, Tier
from agent.core.settings.owner import Owner
from agent.core.settings.providers import (
    ANTHROPIC,
    PRESETS,
    ModelChoice,
    ProviderSection,
    ProviderSettings,
    check_provider_name,
    provider_settings,
)
from agent.core.settings.schedule import Loop, Plan, Redis
from agent.core.settings.sources import Memory, Phone, Search, Verify, Weather
from agent.core.settings.web import Web
from agent.core.settings.workspace import WorkspaceLimits
from agent.text.catalog import Language, Reason, translate

__all__ = ["ADDRESS", "Loop", "McpServer", "Price", "Settings", "Tier", "Web"]


class Settings(Section):
    owner: Owner = Owner()
    google: Google = Google()
    caldav: CalDav | None = None
    mailbox: MailServers | None = None
    accounts: dict[Annotated[str, AfterValidator(check_account_name)], Account] = {}
    telegram: Telegram | None = None
    matrix: Matrix | None = None
    voice: Voice = Voice()
    redis: Redis = Redis()
    model: Model = Model()
    providers: dict[Annotated[str, AfterValidator(check_provider_name)], ProviderSection] = {}
    loop: Loop = Loop()
    plan: Plan = Plan()
    clones: Clones = Clones()
    workspace: WorkspaceLimits = WorkspaceLimits()
    budget: Budget = Budget()
    mail: Mail = Mail()
    memory: Memory = Memory()
    verify: Verify = Verify()
    search: Search = Search()
    web: Web = Web()
    phone: Phone = Phone()
    weather: Weather = Weather()
    alerts: Alerts = Alerts()
    heartbeat: Heartbeat = Heartbeat()
    mcp: dict[Annotated[str, AfterValidator(check_server_name)], McpServer] = {}
    hooks: dict[Annotated[str, AfterValidator(check_hook_name)], Hook] = {}
    commands: dict[Annotated[str, AfterValidator(str.lower)], str | list[str]] = {}

    # Filled in by `load_settings`; none can be set in morrow.toml.
    home: Path
    provider_keys: Annotated[dict[str, str], Field(repr=False)] = {}  # by the name of the variable

    # Set by `following`.
    _asked: Callable[[], Asked] = PrivateAttr(default_factory=lambda: Asked)
    _clock: Clock = PrivateAttr(default_factory=lambda: system_clock)

    @model_validator(mode="after")
    def _models_have_providers(self) -> "Settings":
        for name in self.providers:
            self._provider(name)
        for name in (self.model.deep, self.model.light, *self.model.fallback):
            self.resolve_model(name)
        if self.memory.uses_provider and self.resolve_model(self.memory.embedder).provider.api != "openai":
            raise ValueError('memory.embedder needs an OpenAI-compatible provider, as in "ollama:embeddinggemma"')
        return self

    @model_validator(mode="after")
    def _default_tools_exist(self) -> "Settings":
        if unknown := set(self.clones.default_tools) - self.toolsets:
            raise ValueError(f"clones.default_tools names {min(unknown)!r}, which is no toolset or MCP server")
        for name, hook in self.hooks.items():
            if unknown := set(hook.tools) - self.toolsets:
                raise ValueError(f"hooks.{name}.tools names {min(unknown)!r}, which is no toolset or MCP server")
            if hook.token == self.web.token:
                raise ValueError(f"hooks.{name}.token is the same as web.token, which opens everything; choose another")
        return self

    @model_validator(mode="after")
    def _mailbox_is_not_the_owners(self) -> "Settings":
        if self.mailbox and self.mailbox.address in self.owner.emails:
            raise ValueError("mailbox.address is also in owner.emails; give Morrow a mailbox of its own")
        for name, account in self.accounts.items():
            if self.mailbox and account.imap_url and account.own_address == self.mailbox.address:
                raise ValueError(f"accounts.{name} is Morrow's own mailbox; an account is one of yours")
        return self

    @model_validator(mode="after")
    def _owner_can_be_reached(self) -> "Settings":
        if self.has_mail and not self.owner.emails:
            raise ValueError("owner.emails is required with [google] or [mailbox]: list the addresses you write from")
        if self.owner.channel == "mail" and not self.has_mail:
            raise ValueError('owner.channel is "mail", but there is no mailbox; add one with `morrow connect`')
        if (name := self.owner.channel) in ("telegram", "matrix") and name not in self.messengers:
            raise ValueError(f'owner.channel is "{name}", but there is no [{name}]; run `morrow connect {name}`')
        return self

    @model_validator(mode="after")
    def _voice_model_can_transcribe(self) -> "Settings":
        if self.voice.model and self.resolve_model(self.voice.model).provider.api != "openai":
            raise ValueError('voice.model needs an OpenAI-compatible provider, as in "openai:whisper-1"')
        return self

    @property
    def messengers(self) -> tuple[str, ...]:
        """The chat apps that are set up, by the names of their channels."""
        return tuple(name for name in ("telegram", "matrix") if getattr(self, name))

    @property
    def has_mail(self) -> bool:
        return self.mailbox is not None or self.has_google

    @property
    def owner_channel(self) -> str:
        """Where a message with no thread goes."""
        if self.owner.channel or self.has_mail:
            return self.owner.channel or "mail"
        # With no token the page is off, and nobody would see what went there.
        return "browser" if self.web.token else next(iter(self.messengers), "browser")

    @property
    def has_google(self) -> bool:
        """A section that only redirects the API, in a home with no address to write to, connects nothing."""
        in_use = self.google.calendar_id or self.google.read_calendars or self.owner.emails
        return "google" in self.model_fields_set and bool(in_use)

    @property
    def calendar_kind(self) -> CalendarKind:
        return "caldav" if self.caldav else "google" if self.google.calendar_id else "builtin"

    @property
    def default_tools(self) -> list[str]:
        """What a run has with no `tools:` line. Unless the owner has listed them, also each server with a purpose."""
        if "default_tools" in self.clones.model_fields_set:
            return self.clones.default_tools
        return sorted({*self.clones.default_tools, *(name for name, server in self.mcp.items() if server.purpose)})

    @property
    def toolsets(self) -> frozenset[str]:
        return frozenset((*TOOLSETS, *self.mcp))

    def following(self, asked: Callable[[], Asked], clock: Clock) -> "Settings":
        """A copy whose `zone`, `language`, `quiet_hours` and `spending` follow what the owner asks for."""
        copy = self.model_copy()
        copy._asked, copy._clock = asked, clock
        return copy

    @property
    def zone(self) -> ZoneInfo:
        """Where the owner is now. Do not keep it."""
        return self.zone_at(self._clock())

    @property
    def home_zone(self) -> ZoneInfo:
        """For what a trip must not move, such as an event whose time names no zone."""
        return ZoneInfo(self.owner.timezone)

    @property
    def trips(self) -> list[Trip]:
        """Those that are not over."""
        return [trip for trip in self._asked().trips if trip.end > self._clock()]

    def zone_at(self, moment: datetime) -> ZoneInfo:
        trip = self._asked().trip_at(moment)
        return trip.zone if trip else self.home_zone

    def zone_on(self, day: date) -> ZoneInfo:
        trip = self._asked().trip_on(day, self._clock())
        return trip.zone if trip else self.home_zone

    def zone_for(self, written: str) -> ZoneInfo:
        """The zone of an ISO 8601 time with no offset: where the owner is on that day."""
        try:
            return self.zone_on(parse_day(written.strip()[:10]))
        except InputError:  # whatever parses the whole of it says what is wrong
            return self.zone

    def parse_moment(self, written: str) -> datetime:
        return parse_moment(written, self.zone_for(written))

    @property
    def language(self) -> Language:
        return cast(Language, self._asked().value("language", self.owner.language) or self.owner.language)

    @property
    def quiet_hours(self) -> str:
        asked = self._asked().value("quiet_hours", self.owner.quiet_hours)
        return self.owner.quiet_hours if asked is None else asked

    def is_quiet_at(self, moment: datetime) -> bool:
        return is_within(self.quiet_hours, moment.astimezone(self.zone_at(moment)).time())

    @property
    def spending(self) -> Budget:
        """The budget in force."""
        asked = self._asked()
        caps = {
            "daily_usd": asked.value("daily_usd", self.budget.daily_usd),
            "monthly_usd": asked.value("monthly_usd", self.budget.monthly_usd),
        }
        return self.budget.model_copy(update={name: Decimal(cap) for name, cap in caps.items() if cap})

    @property
    def tick(self) -> timedelta:
        return timedelta(seconds=self.loop.tick_seconds)

    @property
    def lease(self) -> timedelta:
        return timedelta(seconds=self.loop.lease_seconds)

    @property
    def retry(self) -> timedelta:
        return timedelta(seconds=self.loop.retry_seconds)

    @property
    def token_file(self) -> Path:
        return self.home / "google-token.json"

    @property
    def redis_url(self) -> str:
        """With none set, the socket of the private Redis that `morrow up` starts."""
        if self.redis.url:
            return self.redis.url
        folder = self.home.resolve() / "redis"
        if len(bytes(folder / "socket")) > 100:  # too long for a socket's address, so `morrow up` makes a short link
            folder = Path(f"/tmp/morrow-{hashlib.sha256(bytes(folder)).hexdigest()[:24]}")
        return f"unix://{quote(str(folder))}/socket"

    @property
    def api_key(self) -> str:
        """Anthropic's."""
        return self._provider(ANTHROPIC).api_key

    @property
    def models(self) -> list[ModelChoice]:
        """Every model that may be called. Nothing is sent to any other."""
        return _distinct([self.models_for("deep")[0], *self.models_for("light")])

    def models_for(self, tier: Tier) -> list[ModelChoice]:
        """The tier's own model, then the fallbacks."""
        first = self.resolve_model(self.model.deep)
        # An owner who chose another provider has not agreed to the default light model, which is Anthropic's.
        if tier == "light" and ("light" in self.model.model_fields_set or first.provider.name == ANTHROPIC):
            first = self.resolve_model(self.model.light)
        return _distinct([first, *map(self.resolve_model, self.model.fallback)])

    def resolve_model(self, name: str) -> ModelChoice:
        prefix, colon, model_id = (part.strip() for part in name.replace("：", ":").partition(":"))
        if not (model_id if colon else prefix):
            raise ValueError('write a model as "provider:model-id", such as "ollama:qwen3:8b"')
        prefix = prefix.lower()
        provider = self._provider(prefix) if colon and (prefix in self.providers or prefix in PRESETS) else None
        # A server at model.base_url may have ids with a colon of their own, such as "qwen:7b".
        is_bare = (
            self.model.base_url and prefix not in (*self.providers, ANTHROPIC) and (not provider or provider.lacks_key)
        )
        if not colon or is_bare:
            return ModelChoice(name, self._provider(ANTHROPIC), name)
        if provider is None:
            known = ", ".join({**PRESETS, **self.providers})
            raise ValueError(f"the model {name[:80]!r} needs a [providers.{prefix[:40]}]. These are known: {known}")
        return ModelChoice(name, provider, model_id)

    def _provider(self, name: str) -> ProviderSettings:
        section = self.providers.get(name, ProviderSection())
        if name == ANTHROPIC and not section.base_url:
            section = section.model_copy(update={"base_url": self.model.base_url})
        return provider_settings(name, section, self.provider_keys)

    def date_at(self, moment: datetime) -> date:
        """The owner's date at that moment."""
        return moment.astimezone(self.zone).date()

    def format_time(self, moment: datetime) -> str:
        """The owner's date and time at that moment, to the minute."""
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M}"

    def translate(self, message: str | Reason, /, **values: object) -> str:
        """A catalogue code, or a stored reason, in the owner's language."""
        return translate(self.language, message, **values)


def _distinct(models: list[ModelChoice]) -> list[ModelChoice]:
    by_name: dict[str, ModelChoice] = {}
    for model in models:
        by_name.setdefault(model.full_name, model)
    return list(by_name.values())
