"""Where the calendar is."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from agent.core.settings.fields import Phrases, Seconds, Secret, Section, WebUrl

CalendarKind = Literal["google", "caldav", "builtin"]


class Google(Section):
    calendar_id: Annotated[str, Field(min_length=1)] = ""
    read_calendars: Phrases = []
    root_url: WebUrl = ""
    token_url: WebUrl = "https://oauth2.googleapis.com/token"
    timeout_seconds: Seconds = 20
    write_gap_seconds: Annotated[float, Field(ge=0, le=10)] = 0.2


def _collection_url(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname:
        raise ValueError("give the calendar's address, such as https://dav.example.com/ann/morrow/")
    if parts.username is not None:
        raise ValueError("give the login as username and password, not in the address")
    return parts._replace(path=parts.path.rstrip("/") + "/", fragment="").geturl()


class CalDav(Section):
    url: Annotated[WebUrl, AfterValidator(_collection_url)]
    username: str = ""
    password: Secret = ""
    timeout_seconds: Seconds = 20
