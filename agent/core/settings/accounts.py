"""The owner's own inboxes, calendars and contacts. Morrow looks into an account, and never takes orders from it."""

import re
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agent.core.settings.fields import ADDRESS, Count, Seconds, Secret, Section, WebUrl, url_with_scheme

AccountPart = Literal["imap", "smtp", "caldav", "carddav", "ics"]  # each is set by its `_url`


def _check_address(text: str) -> str:
    if text and not ADDRESS.fullmatch(text.lower()):
        raise ValueError(f"{text[:80]!r} is not a mail address such as you@example.com")
    return text.lower()


def _check_server(url: str) -> str:
    parts = urlsplit(url)
    if url and not parts.hostname:
        raise ValueError("give the server's name after the ://")
    if parts.username is not None:
        raise ValueError("give the login as username and password, not in the address")
    return url


def _without_webcal(url: object) -> object:
    """Calendar apps hand out a feed's address as webcal://, which means HTTPS."""
    return re.sub(r"(?i)^\s*webcals?://", "https://", url) if isinstance(url, str) else url


class Account(Section):
    address: Annotated[str, AfterValidator(_check_address)] = ""
    imap_url: Annotated[str, url_with_scheme("imaps", "imap"), AfterValidator(_check_server)] = ""
    smtp_url: Annotated[str, url_with_scheme("smtps", "smtp"), AfterValidator(_check_server)] = ""
    caldav_url: Annotated[WebUrl, AfterValidator(_check_server)] = ""
    carddav_url: Annotated[WebUrl, AfterValidator(_check_server)] = ""
    ics_url: Annotated[WebUrl, BeforeValidator(_without_webcal), Field(repr=False)] = ""  # whoever has it can read
    default_calendar: str = ""  # the name of the CalDAV calendar that gets new appointments
    username: str = ""
    password: Secret = ""
    ca_file: str = ""
    timeout_seconds: Seconds = 20
    max_changes: Count = 200  # to its mail, by one run

    @model_validator(mode="after")
    def _mail_has_a_login(self) -> "Account":
        if (self.imap_url or self.smtp_url) and not self.login:
            raise ValueError("give address, the account's mail address")
        return self

    @property
    def login(self) -> str:
        return self.username or self.address

    @property
    def own_address(self) -> str:
        """Empty when neither `address` nor `username` is one."""
        return self.address or (self.username.lower() if ADDRESS.fullmatch(self.username.lower()) else "")

    @property
    def parts(self) -> list[AccountPart]:
        return [part for part in get_args(AccountPart) if getattr(self, f"{part}_url")]


def check_account_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,24}", name):
        raise ValueError("an account's name is up to 24 letters, digits, - or _")
    return name.lower()
