"""What has arrived since a task last looked. The cost depends on how much that is, and not on the folder's size."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from pydantic import BaseModel

from agent.channels.imap.folders import INBOX
from agent.inboxes.folder import FIRST_SLICE, SLICE, Folder, Head
from agent.inboxes.query import Query
from agent.inboxes.search import Found, IsAutomatic, criteria_of
from agent.inboxes.session import Session

MAILS_A_LOOK = 50  # the rest wait for the next look
FIRST_LOOK = timedelta(days=2)
_HEADS_A_LOOK = 5000
_AUTOMATIC_KEPT = 100
_REMEMBERED = 500
_OLDEST_NEWS = timedelta(days=14)  # an import of old mail is not new mail


class Cursor(BaseModel, frozen=True):
    """How far a task has read in one folder."""

    folder: str
    uid_validity: int
    uid: int
    at: datetime
    seen: tuple[str, ...] = ()  # a mail that is moved back, or renumbered, has a new UID and is not new


class Look(BaseModel, frozen=True):
    cursor: Cursor  # where the next look begins, once this one has been dealt with
    wanted: tuple[int, ...] = ()  # UIDs
    automatic: tuple[int, ...] = ()  # some of those that were left out
    automatic_count: int = 0
    has_more: bool = False


def look(session: Session, last: Cursor | None, query: Query, automatic: IsAutomatic, now: datetime) -> Look:
    folder = session.open(session.folder_called(query.folder) if query.folder else INBOX, afresh=True)
    if last is None or last.folder != folder.name:
        after, since = folder.uid_at(folder.count - FIRST_SLICE), now - FIRST_LOOK
    elif last.uid_validity != folder.uid_validity:
        after, since = folder.uid_at(folder.count - SLICE), last.at - timedelta(days=1)
    else:
        after, since = last.uid, last.at - _OLDEST_NEWS
    seen, top = list(last.seen if last else ()), max(after, folder.uid_at(folder.count))
    wanted: list[int] = []
    robots: list[int] = []
    reached, at, has_more = top, now, False
    criteria = ["SINCE", since.date() - timedelta(days=1), *criteria_of(query, session)]
    for count, head in enumerate(_arrivals(folder, after, top, criteria)):
        if len(wanted) == MAILS_A_LOOK or count == _HEADS_A_LOOK:
            reached, at, has_more = head.uid - 1, min(now, head.received), True
            break
        if head.id in seen or head.received < since or not query.covers(head.received):
            continue
        if query.wants(automatic=automatic(head)):
            wanted.append(head.uid)
            seen.append(head.id)
        elif query.automatic is not True:
            robots.append(head.uid)
    cursor = Cursor(
        folder=folder.name, uid_validity=folder.uid_validity, uid=reached, at=at, seen=tuple(seen[-_REMEMBERED:])
    )
    return Look(
        cursor=cursor,
        wanted=tuple(wanted),
        automatic=tuple(robots[-_AUTOMATIC_KEPT:]),
        automatic_count=len(robots),
        has_more=has_more,
    )


def listed(session: Session, new: Look, query: Query) -> Found | None:
    """The mails of a look that `query` also matches, oldest first. None if the server has renumbered them since."""
    folder = session.open(new.cursor.folder, afresh=True)
    if folder.uid_validity != new.cursor.uid_validity:
        return None
    uids = new.automatic if query.automatic else (*new.wanted, *new.automatic) if query.names_a_target else new.wanted
    matching = set(folder.search(["UID", ",".join(map(str, uids)), *criteria_of(query, session)])) if uids else set()
    heads = folder.heads(sorted(matching.intersection(uids)))
    found = Found([head for head in heads if query.covers(head.received)])
    found.automatic = new.automatic_count if uids is new.wanted else 0
    if new.has_more:
        found.gaps.append("More new mail than this has arrived. The task's next run gets it.")
    return found


def _arrivals(folder: Folder, after: int, top: int, criteria: list[object]) -> Iterator[Head]:
    for first in range(after + 1, top + 1, SLICE):
        last = min(first + SLICE - 1, top)
        uids = folder.search(["UID", f"{first}:{last}", *criteria])
        yield from folder.heads(sorted(uid for uid in uids if first <= uid <= last))
