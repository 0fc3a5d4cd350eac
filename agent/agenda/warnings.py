"""Tell the owner about events that cannot be taken as they were written."""

import re

from agent.calendars.ical.collection import Item
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.store.notices import Notices
from agent.text.strings import escape_markdown, one_line


def tell_unreadable(notices: Notices, settings: Settings, item: Item) -> None:
    title = re.search(r"(?m)^SUMMARY[^:\n]{0,100}:(.+)", item.text)
    text = settings.translate(
        "agenda.unreadable", title=escape_markdown(one_line(title[1] if title else item.name, 200))
    )
    notices.tell(f"unreadable-event:{stable_key(item.name, item.etag)}", text, exposed=True)
