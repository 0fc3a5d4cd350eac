"""The steps of `morrow init`. Each leaves alone what is already there."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import typer

from agent.admin import terminal
from agent.admin.alerts import is_alert_route
from agent.admin.doctor.service_checks import is_key_refused
from agent.admin.google import account as google_account
from agent.admin.settings_files import SettingsDraft, make_home
from agent.admin.terminal import show
from agent.core.errors import InputError
from agent.core.home import read_saved_variables
from agent.core.run import stable_key
from agent.knowledge.layout import GOALS
from agent.knowledge.vault import Vault
from agent.text.strings import one_line

LONGEST_GOAL = 2000
_KEY = "ANTHROPIC_API_KEY"
_ALERTS = """
When Morrow cannot work, it tells you by a route that needs neither Google nor Claude. Give an Apprise URL, such as
ntfys://ntfy.sh/a-long-random-topic, bark://api.day.app/KEY or tgram://BOT_TOKEN/CHAT_ID."""
_HEARTBEAT = """
If this whole machine dies, only something outside it can tell you. Morrow pings a URL while it is healthy, such as
that of a check at healthchecks.io."""


@dataclass(frozen=True)
class Flags:
    emails: list[str]
    timezone: str
    language: str
    api_key: str
    client_secrets: str
    google_token: str
    calendar: str
    alerts: list[str]
    heartbeat: str
    goals: list[str]


def set_up(home: Path, flags: Flags) -> None:
    draft, asking = SettingsDraft(home), terminal.has_terminal()
    draft.settings()
    # A backup leaves the alert routes out with the other secrets, and nobody misses them until Morrow is down.
    lacks_secrets = draft.is_new or not draft.has("web", "token")
    _take_flags(draft, flags)
    _owner(draft, flags, asking)
    _claude_key(draft, flags, asking)
    make_home(home)
    draft.save_secrets()
    address = _google(draft, flags)
    if asking and lacks_secrets:
        _watching(draft)
    _tokens(draft)
    draft.save_secrets()
    _vault(draft, flags.goals, asking)
    draft.save_settings()  # last: Compose's services start as soon as it is there
    show(f"\nMorrow is set up in {home}. Its settings are in morrow.toml, and its logins and keys in .env.")
    show(f"\nStart or restart Morrow with `morrow up` or `docker compose up -d`, and then write to {address}.")
    show(f"Its page is on port {draft.settings().web.port}; log in with web.token (MORROW_WEB__TOKEN in .env).")
    show("`morrow doctor` checks everything.")


def _take_flags(draft: SettingsDraft, flags: Flags) -> None:
    """Before any question or any call, so that a wrong flag costs nothing."""
    for section, key, value, flag in (
        ("owner", "emails", ",".join(flags.emails), "--email"),
        ("owner", "timezone", flags.timezone, "--timezone"),
        ("owner", "language", flags.language, "--language"),
        ("google", "calendar_id", flags.calendar, "--calendar"),
    ):
        if value:
            draft.set(section, key, value, flag)
    _take_alerts(draft, flags.alerts, "--alert")
    _take_heartbeat(draft, flags.heartbeat, "--heartbeat")
    if any(len(goal) > LONGEST_GOAL for goal in flags.goals):
        raise InputError(f"--goal: a goal holds at most {LONGEST_GOAL:,} characters. Write longer ones in the vault.")


def _owner(draft: SettingsDraft, flags: Flags, asking: bool) -> None:
    def take(key: str, name: str) -> Callable[[str], None]:
        return partial(draft.set, "owner", key, source=name)

    if not draft.has("owner", "emails"):
        if not asking:
            raise InputError("Give your own mail address with --email, or run this in a terminal.")
        terminal.ask("Your own mail address", take("emails", "The address"))
    if asking and draft.is_new:
        owner = draft.settings().owner
        if not flags.timezone:
            terminal.ask("Your time zone", take("timezone", "The zone"), default=owner.timezone)
        if not flags.language:
            terminal.ask("Language, en or zh (中文)", take("language", "The language"), default=owner.language)


def _claude_key(draft: SettingsDraft, flags: Flags, asking: bool) -> None:
    def take(key: str) -> None:
        key = key.strip().strip("\"'“”")
        if not (key and key.isascii() and key.isprintable()) or " " in key:
            raise InputError("That is not a Claude key. Copy it again: it starts with sk-ant-.")
        if is_key_refused(draft.settings().model_copy(update={"api_key": key})):
            raise InputError("Claude does not accept that key. Make one at https://platform.claude.com.")
        draft.set_secret(_KEY, key)

    if not flags.api_key and _KEY in read_saved_variables(draft.home):
        return
    if given := flags.api_key or draft.variable(_KEY):
        take(given)
    elif asking:
        terminal.ask("Your Claude API key, from https://platform.claude.com (not shown)", take, hidden=True)
    else:
        raise InputError(f"Give the Claude key with --api-key or in {_KEY}, or run this in a terminal.")


def _google(draft: SettingsDraft, flags: Flags) -> str:
    """Returns Morrow's own address."""
    if flags.google_token:
        google_account.adopt_sign_in(draft.settings(), flags.google_token)
    elif not google_account.is_signed_in(draft.settings()):
        google_account.sign_in(draft.settings(), flags.client_secrets)
    address = google_account.own_address(draft.settings())
    if not draft.has("google", "calendar_id"):
        draft.set("google", "calendar_id", google_account.find_or_create_calendar(draft.settings()), "The calendar")
    google_account.check_and_share_calendar(draft.settings(), address)
    return address


def _watching(draft: SettingsDraft) -> None:
    if not draft.settings().alerts.urls:
        show(_ALERTS)
        terminal.ask("Alert URL (Enter to skip)", lambda url: _take_alerts(draft, url.split(), "The URL"), default="")
    if not draft.settings().heartbeat.url:
        show(_HEARTBEAT)
        terminal.ask("Heartbeat URL (Enter to skip)", lambda url: _take_heartbeat(draft, url, "The URL"), default="")


def _take_alerts(draft: SettingsDraft, urls: list[str], source: str) -> None:
    if not all(map(is_alert_route, urls)):
        raise InputError(f"{source}: Apprise knows no such route. One looks like ntfys://ntfy.sh/your-topic.")
    if urls:
        routes = dict.fromkeys((*draft.settings().alerts.urls, *urls))
        draft.set_secret("MORROW_ALERTS__URLS", json.dumps(list(routes)))


def _take_heartbeat(draft: SettingsDraft, url: str, source: str) -> None:
    if url:
        draft.set_secret("MORROW_HEARTBEAT__URL", draft.checked("heartbeat", "url", url, source))


def _tokens(draft: SettingsDraft) -> None:
    for section in ("web", "phone"):
        if not draft.has(section, "token"):
            draft.set_secret(f"MORROW_{section.upper()}__TOKEN", secrets.token_urlsafe(24))
    if not draft.variable("FLOWER_BASIC_AUTH"):
        draft.set_secret("FLOWER_BASIC_AUTH", f"morrow:{secrets.token_urlsafe(18)}")


def _vault(draft: SettingsDraft, goals: list[str], asking: bool) -> None:
    vault = Vault(draft.home / "vault")
    vault.lay_out(draft.settings().owner.language)
    (draft.home / "skills").mkdir(exist_ok=True)

    def add(goal: str) -> None:
        if line := one_line(goal, LONGEST_GOAL):
            vault.append(GOALS, f"- {line}", key=stable_key("goal", line), exposed=False)

    for goal in goals:
        add(goal)
    if asking and not vault.planning_notes().has_goals:
        show(f"\nMorrow plans each day from your goals. Give a few, one a line. They go into vault/{GOALS}.")
        while goal := typer.prompt("A goal (Enter to finish)", default="", show_default=False).strip():
            add(goal)
