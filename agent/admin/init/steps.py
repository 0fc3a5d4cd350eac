"""The steps of `morrow init`. Each leaves alone what is already there."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from agent.admin import terminal
from agent.admin.alerts import ask_for_routes, set_heartbeat, set_routes
from agent.admin.init.machine import machine_language, machine_zone
from agent.admin.init.model import ModelFlags, set_up_model
from agent.admin.init.welcome import welcome
from agent.admin.settings_files import SettingsDraft, make_home
from agent.core.clock import system_clock
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.knowledge.layout import GOALS
from agent.knowledge.vault import Vault
from agent.text.strings import one_line

LONGEST_GOAL = 2000


@dataclass(frozen=True)
class GoogleFlags:
    client_secrets: str = ""
    token: str = ""
    calendar: str = ""

    def __bool__(self) -> bool:
        return bool(self.client_secrets or self.token or self.calendar)


@dataclass(frozen=True)
class Flags:
    model: ModelFlags
    google: GoogleFlags
    caldav: str
    mailbox: str
    emails: list[str]
    timezone: str
    language: str
    alerts: list[str]
    heartbeat: str
    goals: list[str]


def set_up(home: Path, flags: Flags) -> Settings:
    draft = SettingsDraft(home)
    signed_in_first = draft.is_new and draft.settings().token_file.exists()  # by `morrow auth`
    with_google = bool(flags.google) or signed_in_first or (not draft.is_new and draft.settings().has_google)
    # A backup leaves the alert routes out with the other secrets, and nobody misses them until Morrow is down.
    lost_secrets = not draft.is_new and not draft.has("web", "token")
    _take_flags(draft, flags)
    if with_google:
        draft.ask_for_owner_address()
    set_up_model(draft, flags.model)
    if draft.is_new:
        _confirm_zone_and_language(draft, flags, from_machine=not with_google)
    make_home(home)
    draft.save_secrets()
    if flags.caldav:
        from agent.admin.caldav.connect import connect_caldav

        connect_caldav(draft, flags.caldav)
    if flags.mailbox:
        from agent.admin.mail.connect import MailboxFlags, connect_mailbox

        connect_mailbox(draft, MailboxFlags(flags.mailbox))
    if with_google:
        from agent.admin.google.account import connect_google

        connect_google(draft, flags.google.client_secrets, flags.google.token, flags.google.calendar)
    if lost_secrets and terminal.has_terminal():
        ask_for_routes(draft)
    _make_tokens(draft)
    _make_vault(home, draft.settings().owner.language, flags.goals)
    if draft.is_new:
        StateFile(home).request_take_over()
        if not draft.settings().has_mail and not flags.goals:
            welcome(draft.settings(), system_clock())
    return draft.save()


def _take_flags(draft: SettingsDraft, flags: Flags) -> None:
    """Before any question or any call, so that a wrong flag costs nothing."""
    for key, value, flag in (
        ("emails", ",".join(flags.emails), "--email"),
        ("timezone", flags.timezone, "--timezone"),
        ("language", flags.language, "--language"),
    ):
        if value:
            draft.set("owner", key, value, flag)
    set_routes(draft, flags.alerts, "--alert")
    set_heartbeat(draft, flags.heartbeat, "--heartbeat")
    if any(len(goal) > LONGEST_GOAL for goal in flags.goals):
        raise InputError(f"--goal: a goal holds at most {LONGEST_GOAL:,} characters. Write longer ones in the vault.")


def _confirm_zone_and_language(draft: SettingsDraft, flags: Flags, *, from_machine: bool) -> None:
    """One question for both. With Google's flags the defaults are the settings' own, as scripts expect."""

    def accept(answer: str) -> None:
        for part in filter(None, (each.strip() for each in answer.replace("，", ",").split(","))):
            zone, _, last = part.rpartition(" ")
            try:
                draft.set("owner", "language", last, "The language")
            except InputError:
                zone = part
            if zone:
                draft.set("owner", "timezone", zone, "The time zone")

    if from_machine and not flags.timezone:
        draft.set("owner", "timezone", machine_zone(), "This machine's time zone")
    if from_machine and not flags.language:
        draft.set("owner", "language", machine_language(), "This machine's language")
    if terminal.has_terminal() and not (flags.timezone and flags.language):
        owner = draft.settings().owner
        terminal.ask("Your time zone, and language (en or zh)", accept, default=f"{owner.timezone}, {owner.language}")


def _make_tokens(draft: SettingsDraft) -> None:
    for section in ("web", "phone"):
        if not draft.has(section, "token"):
            draft.set_secret(f"MORROW_{section.upper()}__TOKEN", secrets.token_urlsafe(24))
    if not draft.variable("FLOWER_BASIC_AUTH"):
        draft.set_secret("FLOWER_BASIC_AUTH", f"morrow:{secrets.token_urlsafe(18)}")


def _make_vault(home: Path, language: str, goals: list[str]) -> None:
    vault = Vault(home / "vault")
    vault.lay_out(language)
    (home / "skills").mkdir(exist_ok=True)
    for goal in filter(None, (one_line(each, LONGEST_GOAL) for each in goals)):
        vault.append(GOALS, f"- {goal}", key=stable_key("goal", goal), exposed=False)
