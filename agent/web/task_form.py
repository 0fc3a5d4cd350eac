"""The form for a task, holding what the owner typed even when it cannot be saved."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from agent.agenda.sanitiser import sanitise
from agent.core.calendar import Event
from agent.core.clock import parse_moment
from agent.core.errors import InputError
from agent.text.catalog import reason

_MINUTE = timedelta(minutes=1)


class TaskForm(BaseModel, frozen=True):
    title: str = ""
    description: str = ""
    day: str = ""
    time: str = ""
    minutes: str = "15"
    version: str = ""  # the event's etag; for a new task, a key that makes a form sent twice count once

    @classmethod
    def posted(cls, fields: Mapping[str, str]) -> "TaskForm":
        return cls(**{name: fields[name].replace("\r\n", "\n") for name in cls.model_fields if name in fields})

    @classmethod
    def starting(cls, start: datetime, zone: ZoneInfo, **fields: str) -> "TaskForm":
        local = start.astimezone(zone)
        return cls(day=f"{local:%Y-%m-%d}", time=f"{local:%H:%M}", **fields)

    @classmethod
    def of(cls, event: Event, zone: ZoneInfo) -> "TaskForm":
        assert event.start
        minutes = str(max(1, ((event.end or event.start) - event.start) // _MINUTE))
        return cls.starting(
            event.start,
            zone,
            title=event.title,
            description=sanitise(event.description).text,
            minutes=minutes,
            version=event.etag,
        )

    def when(self, zone: ZoneInfo) -> tuple[datetime, int]:
        """The start and the length."""
        minutes = self.minutes.strip()
        if not (minutes.isdecimal() and len(minutes) < 7):
            raise InputError(reason("page.bad_minutes"))
        try:
            return parse_moment(f"{self.day}T{self.time}", zone), int(minutes)
        except InputError:
            raise InputError(reason("page.bad_time", zone=zone.key)) from None
