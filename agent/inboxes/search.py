"""Find mail in one account: by a query, by its thread, or by whom it went to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from email.utils import getaddresses

from agent.channels.imap.search import SCANNED_BYTES, SCANNED_LOCALLY, matches_locally, parse_query
from agent.channels.mail.charsets import decode_words
from agent.channels.mail.filter import is_automatic
from agent.channels.mail.parse import MAX_HEADER
from agent.core.people import folded
from agent.inboxes.folder import Head, Refused, any_of, header_criteria
from agent.inboxes.labels import label_criteria
from agent.inboxes.query import Query
from agent.inboxes.session import EVERYWHERE, Session
from agent.text.strings import one_line

HITS = 25
THREAD_MAILS = 30
_MOST_LEFT_OUT = 1000  # robots' mails that one search reads past
_SENT_CHECKED = 100
_IDS_A_SEARCH = 10

IsAutomatic = Callable[[Head], bool]


@dataclass
class Found:
    heads: list[Head] = field(default_factory=list)
    has_more: bool = False
    automatic: int = 0  # left out
    gaps: list[str] = field(default_factory=list)  # sentences that say what was not searched


def criteria_of(query: Query, session: Session) -> list[object]:
    words: list[object] = [word for term in query.terms for word in term]
    for wanted, label in query.labels:
        words += [*([] if wanted else ["NOT"]), *label_criteria(label, gmail=session.is_gmail)]
    return [*query.days, *words]


def search(session: Session, query: Query, automatic: IsAutomatic) -> Found:
    if query.unanswered:
        return _unanswered(session, query)
    found = Found()

    def keep(head: Head) -> bool:
        if not query.covers(head.received) or (head.has("\\Draft") and not query.folder):
            return False
        is_robot = automatic(head)
        if query.wants(automatic=is_robot):
            return True
        found.automatic += is_robot
        return False

    heads = _scan(session, _folders(session, query), query, keep, HITS + 1, found)
    found.heads, found.has_more = heads[:HITS], len(heads) > HITS
    return found


def _folders(session: Session, query: Query) -> list[str]:
    if query.folder.lower() in EVERYWHERE:
        return session.every_folder()
    return [session.folder_called(query.folder)] if query.folder else session.usual_folders()


def _scan(
    session: Session, names: Sequence[str], query: Query, keep: Callable[[Head], bool], limit: int, found: Found
) -> list[Head]:
    def has_read_enough() -> bool:
        return found.automatic >= _MOST_LEFT_OUT

    try:
        heads = session.scan(names, criteria_of(query, session), keep, limit, has_read_enough)
    except Refused:
        if all(str(term[-1]).isascii() for term in query.terms):
            raise
        heads = _scan_locally(session, names, query, keep)
        found.gaps.append(
            f"This server cannot search for such words, so only the newest {SCANNED_LOCALLY} mails of each folder "
            "were read. Add from: or before: to look further."
        )
    if session.unsearched:
        names = one_line(", ".join(dict.fromkeys(session.unsearched)), 500)
        found.gaps.append(f"Older mail in these folders was not searched: {names}. Add in: or before: to go on.")
    return heads


def _scan_locally(session: Session, names: Sequence[str], query: Query, keep: Callable[[Head], bool]) -> list[Head]:
    """For a server that cannot search for text outside ASCII."""
    plain = [term for term in query.terms if str(term[-1]).isascii()]
    others = [term for term in query.terms if term not in plain]
    candidates = session.scan(names, criteria_of(replace(query, terms=plain), session), keep, SCANNED_LOCALLY)
    matching = {
        head.id
        for head in sorted(candidates, key=lambda head: head.folder)
        if matches_locally(session.open(head.folder).content(head.uid, SCANNED_BYTES), others)
    }
    return [head for head in candidates if head.id in matching]


def _unanswered(session: Session, query: Query) -> Found:
    """Sent mail that nothing follows: neither a person's answer nor a reminder of the owner's."""
    found, folder = Found(), session.folder_called(query.folder or "sent")

    def keep(head: Head) -> bool:
        return query.covers(head.received) and bool(head.mail.message_id) and not is_automatic(head.mail)

    sent = _scan(session, [folder], query, keep, _SENT_CHECKED + 1, found)
    names = [name for name in session.every_folder() if name != session.roles.get("drafts")]
    followed = {name for head in sent for name in head.mail.references}
    waiting = [head for head in sent[:_SENT_CHECKED] if head.mail.message_id not in followed]
    for first in range(0, len(waiting), _IDS_A_SEARCH):
        batch = waiting[first : first + _IDS_A_SEARCH]
        since = ["SINCE", batch[-1].received.date() - timedelta(days=1)]
        criteria = [*since, *_refers_to([head.mail.message_id for head in batch])]
        answers = session.scan(names, criteria, _is_persons, 10 * _IDS_A_SEARCH)
        followed |= {name for head in answers for name in head.mail.references}
    if session.unsearched and not found.gaps:
        found.gaps.append("Not every folder could be searched in time, so some of these may have an answer.")
    unanswered = [head for head in waiting if head.mail.message_id not in followed]
    found.heads, found.has_more = unanswered[:HITS], len(unanswered) > HITS or len(sent) > _SENT_CHECKED
    return found


def _is_persons(head: Head) -> bool:
    return not (is_automatic(head.mail) or head.has("\\Draft"))


def _refers_to(message_ids: Sequence[str]) -> list[object]:
    return any_of([header_criteria(header, name) for name in message_ids for header in ("References", "In-Reply-To")])


def thread_of(session: Session, head: Head) -> Found:
    """Oldest first, with the owner's own answers."""
    own = [*head.mail.references, *filter(None, [head.mail.message_id])]
    ids = own[:1] + own[1:][-THREAD_MAILS:]
    if head.gmail_thread:
        criteria: list[object] = ["X-GM-THRID", head.gmail_thread]
    elif ids:
        # Some mail apps name only the mail that they answer, and others only its first and latest forebears.
        criteria = any_of([*(header_criteria("Message-ID", name) for name in ids), _refers_to([ids[0], ids[-1]])])
    else:
        return Found([head])

    def belongs(other: Head) -> bool:
        is_related = not set(own).isdisjoint((other.mail.message_id, *other.mail.references))
        return not other.has("\\Draft") and (
            other.gmail_thread == head.gmail_thread if head.gmail_thread else is_related
        )

    heads = session.scan(session.usual_folders(), criteria, belongs, THREAD_MAILS + 1)
    others = [each for each in heads if each.id != head.id]
    found = Found(sorted([head, *others[: THREAD_MAILS - 1]], key=lambda each: each.received))
    if len(others) >= THREAD_MAILS:
        found.gaps.append(f"Only the latest {THREAD_MAILS} mails of the thread are shown.")
    if session.unsearched:
        found.gaps.append("Not every folder could be searched in time, so the thread may have more mails.")
    return found


def recipients_named(session: Session, words: str) -> list[tuple[str, str]]:
    """The names and addresses that the owner has written to which hold all the words, the latest first."""
    parts = words.replace('"', " ").casefold().split()[:5]
    terms = parse_query(" ".join(f'to:"{part}"' for part in parts))
    if not terms or "sent" not in session.roles:
        return []
    criteria = [word for term in terms for word in any_of([term, ["CC", term[-1]]])]
    try:
        heads = session.scan([session.roles["sent"]], criteria, lambda head: True, 200)
    except Refused:  # it cannot search for such words, so the newest are read
        heads = session.scan([session.roles["sent"]], [], lambda head: True, 500)
    people: dict[str, str] = {}
    for head in heads:
        for name, address in named_addresses(head, "to", "cc"):
            if all(folded(part) in folded(f"{name} {address}") for part in parts):
                people[address] = people.get(address) or name
    return [(name, address) for address, name in people.items()]


def named_addresses(head: Head, *headers: str) -> list[tuple[str, str]]:
    values = [value for name in headers for value in head.mail.headers.get(name, ()) if 0 < len(value) <= MAX_HEADER]
    try:
        pairs = [pair for value in values for pair in getaddresses([value])]
    except RecursionError:
        return []
    return [
        (one_line(decode_words(name), 100), address.encode().lower().decode())
        for name, address in pairs
        if "@" in address
    ]
