"""Where the calendar is."""

from typing import Annotated

from pydantic import Field

from agent.core.settings.fields import Phrases, Seconds, Section, WebUrl


class Google(Section):
    calendar_id: Annotated[str, Field(min_length=1)]
    read_calendars: Phrases = []
    root_url: WebUrl = ""
    token_url: WebUrl = "https://oauth2.googleapis.com/token"
    timeout_seconds: Seconds = 20
    write_gap_seconds: Annotated[float, Field(ge=0, le=10)] = 0.2
