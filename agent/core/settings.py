"""Every setting, with its default. `agent.core.home` reads them from disk."""

import hashlib
import json
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from agent.core.clock import parse_duration, parse_time_of_day
from agent.core.errors import InputError
from agent.text.catalog import Language, Reason, translate

TOOLSETS = ("calendar", "clones", "files", "mail", "memory", "phone", "skills", "vault", "web")
ADDRESS = re.compile(r"[a-z0-9.!#$%&'*+/=?^_`{|}~-]{1,64}@[a-z0-9-]+(\.[a-z0-9-]+)*")
Tier = Literal["light", "deep"]


def _reading(parse: Any) -> BeforeValidator:
    def read(value: object) -> object:
        try:
            return value if isinstance(value, time | timedelta | tuple) else parse(str(value))
        except InputError as error:
            raise ValueError(str(error)) from None

    return BeforeValidator(read)


def _listed(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if value.lstrip().startswith("[") else [value] if value.strip() else []
    except (ValueError, RecursionError):
        raise ValueError('write a list as ["one", "two"], with straight double quotes') from None


def _phrases(value: object) -> object:
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return [phrase for phrase in re.split("[,，;]", value) if phrase.strip()]
    return _listed(value)


def _names(value: object) -> object:
    items = _listed(value)
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return items
    return [name.lower() for item in items for name in re.split(r"[\s,，;]+", item) if name]


def _address(text: str) -> str:
    if not ADDRESS.fullmatch(text):
        raise ValueError(f"{text[:80]!r} is not a mail address such as you@example.com")
    return text


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        if found := [key for key in available_timezones() if key.lower() == name.lower().replace(" ", "_")]:
            return found[0]
        raise ValueError(f"{name[:80]!r} is not a time zone such as Asia/Shanghai or Europe/Berlin") from None


def _language(value: object) -> str:
    word = re.split("[-_]", str(value).strip().lower())[0]
    return {"english": "en", "chinese": "zh", "中文": "zh", "简体中文": "zh"}.get(word, word)


def _window(text: str) -> tuple[time, time]:
    first, dash, last = re.sub("[–—~～]", "-", text).partition("-")
    if not dash:
        raise InputError('write the window as "02:00-20:59"')
    window = parse_time_of_day(first), parse_time_of_day(last)
    if window[0] >= window[1]:
        raise InputError("the window must end after it starts, as in 02:00-20:59")
    return window


def _url(*schemes: str) -> AfterValidator:
    def check(text: str) -> str:
        scheme, slashes, rest = text.partition("://")
        if text and not (scheme.lower() in schemes and rest):
            raise ValueError(f"must start with {' or '.join(f'{each}://' for each in schemes)}")
        try:
            urlsplit(text).port  # noqa: B018
        except ValueError:  # its own message quotes what may be a password
            raise ValueError("its host or port cannot be read; in a password, write / ? # as %2F %3F %23") from None
        return scheme.lower() + slashes + rest

    return AfterValidator(check)


Texts = Annotated[list[str], BeforeValidator(_listed)]
Phrases = Annotated[list[str], BeforeValidator(_phrases)]
Secret = Annotated[str, Field(repr=False)]
Names = Annotated[list[str], BeforeValidator(_names)]
Addresses = Annotated[list[Annotated[str, AfterValidator(_address)]], BeforeValidator(_names)]
Duration = Annotated[timedelta, _reading(parse_duration)]
Lateness = Annotated[
    timedelta, _reading(lambda text: timedelta(days=3650) if text.lower() == "always" else parse_duration(text))
]
WebUrl = Annotated[str, _url("http", "https")]
Dollars = Annotated[Decimal, Field(ge=0, le=1_000_000)]
Seconds = Annotated[float, Field(gt=0, le=86400)]
Count = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)


class Owner(Section):
    emails: Annotated[Addresses, Field(min_length=1)]
    timezone: Annotated[str, AfterValidator(_zone)] = "Asia/Shanghai"
    language: Annotated[Language, BeforeValidator(_language)] = "en"


class Google(Section):
    calendar_id: Annotated[str, Field(min_length=1)]
    read_calendars: Phrases = []
    root_url: WebUrl = ""
    token_url: WebUrl = "https://oauth2.googleapis.com/token"
    timeout_seconds: Seconds = 20
    write_gap_seconds: Annotated[float, Field(ge=0, le=10)] = 0.2


class Redis(Section):
    url: Annotated[str, _url("redis", "rediss", "unix")] = ""


class Price(Section):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class Model(Section):
    light: str = "claude-haiku-5-5"
    deep: str = "claude-sonnet-5-6"
    base_url: WebUrl = ""
    timeout_seconds: Seconds = 600
    prices: dict[str, Price] = {}


class Loop(Section):
    tick_seconds: Seconds = 60
    lease_seconds: Seconds = 45
    retry_seconds: Seconds = 60
    late: Lateness = timedelta(minutes=30)


class Plan(Section):
    at: Annotated[time, _reading(parse_time_of_day)] = time(20, 45)
    window: Annotated[tuple[time, time], _reading(_window)] = (time(2), time(20, 59))
    slot_minutes: Annotated[int, Field(ge=1, le=240)] = 5
    min_events: Annotated[int, Field(ge=0)] = 5
    enabled: bool = True
    evening_mail: bool = True


class Clones(Section):
    default_tools: Names = list(TOOLSETS)
    slots: Annotated[int, Field(ge=3, le=64)] = 4
    workers: Count = 1
    max_turns: Count = 30
    max_seconds: Seconds = 1200
    trace_days: Count = 30


class Budget(Section):
    run_usd: Dollars = Decimal("1.5")
    daily_usd: Dollars = Decimal(3)
    monthly_usd: Dollars = Decimal(90)


class Mail(Section):
    trusted: Addresses = []
    allow: Names = []
    daily_cap: Count = 200
    thread_hourly_cap: Count = 10
    outsider_daily_cap: Annotated[int, Field(ge=0)] = 20
    approval_expires: Duration = timedelta(days=2)


class Memory(Section):
    embedder: str = ""


class Verify(Section):
    private_hosts: Names = []


class Web(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535)] = 8765
    token: Secret = ""
    flower_url: WebUrl = "http://127.0.0.1:5555"


class Phone(Section):
    token: Secret = ""
    ride_focus: Phrases = ["Fitness", "骑行", "Cycling"]


class Weather(Section):
    url: WebUrl = "https://api.open-meteo.com/v1/forecast"


class Alerts(Section):
    urls: Texts = []


class Heartbeat(Section):
    url: WebUrl = ""


class McpServer(Section):
    command: Texts = []
    env: dict[str, str] = {}
    url: WebUrl = ""
    headers: dict[str, str] = {}
    timeout_seconds: Seconds = 60

    @model_validator(mode="after")
    def _one_transport(self) -> "McpServer":
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self


def _server_name(name: str) -> str:
    if name.lower() in TOOLSETS or not re.fullmatch(r"[A-Za-z0-9_-]{1,24}", name):
        raise ValueError("a server's name is up to 24 letters, digits, - or _, and not that of a built-in toolset")
    return name.lower()


class Settings(Section):
    owner: Owner
    google: Google
    redis: Redis = Redis()
    model: Model = Model()
    loop: Loop = Loop()
    plan: Plan = Plan()
    clones: Clones = Clones()
    budget: Budget = Budget()
    mail: Mail = Mail()
    memory: Memory = Memory()
    verify: Verify = Verify()
    web: Web = Web()
    phone: Phone = Phone()
    weather: Weather = Weather()
    alerts: Alerts = Alerts()
    heartbeat: Heartbeat = Heartbeat()
    mcp: dict[Annotated[str, AfterValidator(_server_name)], McpServer] = {}
    commands: dict[Annotated[str, AfterValidator(str.lower)], str | list[str]] = {}

    # Filled in by `load_settings`; neither can be set in morrow.toml.
    home: Path
    api_key: Secret = ""

    @model_validator(mode="after")
    def _default_tools_exist(self) -> "Settings":
        if unknown := set(self.clones.default_tools) - self.toolsets:
            raise ValueError(f"clones.default_tools names {min(unknown)!r}, which is no toolset or MCP server")
        return self

    @property
    def toolsets(self) -> frozenset[str]:
        return frozenset((*TOOLSETS, *self.mcp))

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.owner.timezone)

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

    def date_at(self, moment: datetime) -> date:
        """The owner's date at that moment."""
        return moment.astimezone(self.zone).date()

    def translate(self, message: str | Reason, /, **values: object) -> str:
        """A catalogue code, or a stored reason, in the owner's language."""
        return translate(self.owner.language, message, **values)

    def say(self, english: str, chinese: str) -> str:
        return chinese if self.owner.language == "zh" else english
