"""Tell the owner about events that do not run, or not as they were written."""

import re
from collections.abc import Sequence
from datetime import datetime

from agent.agenda.listing import is_outside
from agent.agenda.sanitiser import clean_title
from agent.calendars.ical.collection import Item
from agent.core.calendar import Event
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.store.notices import Notices
from agent.text.strings import escape_markdown, one_line

_TITLES_NAMED = 20


class EventWarnings:
    def __init__(self, notices: Notices, settings: Settings) -> None:
        self._notices = notices
        self._settings = settings

    def unreadable(self, item: Item) -> None:
        text = self._settings.translate("agenda.unreadable", title=_title_in(item))
        self._notices.tell(f"unreadable-event:{stable_key(item.name, item.etag)}", text, exposed=True)

    def not_moved(self, item: Item, kept_in: str) -> None:
        text = self._settings.translate("agenda.not_moved", title=_title_in(item), folder=escape_markdown(kept_in))
        self._notices.tell(f"not-moved:{stable_key(item.name, item.etag)}", text, exposed=True)

    def lost_grant(self, event: Event) -> None:
        text = self._settings.translate("agenda.lost_grant", title=_shown(event.title))
        self._notices.tell(f"lost-grant:{event.series_id or event.id}", text, exposed=True)

    def passed_over(self, start: datetime, end: datetime, tasks: Sequence[Event] | None) -> None:
        """Tasks that came due while the calendar was not read, too long ago to run. None if they cannot be listed."""
        first, last = self._settings.format_time(start), self._settings.format_time(end)
        if tasks is None:
            text = self._settings.translate("agenda.days_not_read", first=first, last=last)
        else:
            titles = list(dict.fromkeys(f"“{_shown(task.title)}”" for task in tasks))
            named = ", ".join(titles[:_TITLES_NAMED] + ["…"] * (len(titles) > _TITLES_NAMED))
            text = self._settings.translate(
                "agenda.passed_over", first=first, last=last, count=len(tasks), titles=named
            )
        self._notices.tell(f"passed-over:{first}", text, exposed=any(map(is_outside, tasks or ())))


def _shown(title: str) -> str:
    return escape_markdown(one_line(clean_title(title), 200))


def _title_in(item: Item) -> str:
    title = re.search(r"(?m)^SUMMARY[^:\n]{0,100}:(.+)", item.text)
    return _shown(title[1] if title else item.name)
