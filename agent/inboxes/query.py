"""A search of the owner's mail as people type it. Words and headers are read as for Morrow's own mailbox."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo

from agent.channels.imap.search import Term, parse_query
from agent.core.errors import InputError

LONGEST_QUERY = 500

_TOKEN = re.compile(r'(-?)(?:([A-Za-z_]+)[:：](?=\S))?(?:["“]([^"”]*)["”]|(\S+))')
_AGE = re.compile(r"(\d{1,4})([hdwmy])")
_HOURS = {"h": 1, "d": 24, "w": 24 * 7, "m": 24 * 31, "y": 24 * 366}
_NAMES_A_TARGET = {"TEXT", "FROM", "TO", "CC", "SUBJECT", "HEADER"}
_HELP = (
    'Use words, "phrases", from:, to:, subject:, in:FOLDER, label:, account:, after:2027-01-31, before:, '
    "newer_than:2d, and is: with new, unread, flagged, unanswered or automatic. All must hold."
)


@dataclass
class Query:
    terms: list[Term] = field(default_factory=list)
    account: str = ""
    folder: str = ""
    labels: list[tuple[bool, str]] = field(default_factory=list)  # whether it is wanted, and its name
    after: datetime | None = None
    before: datetime | None = None
    new: bool = False  # since this task last looked
    unanswered: bool = False  # sent by the owner, with no answer
    automatic: bool | None = None

    @property
    def names_a_target(self) -> bool:
        """Whoever asks for a sender or for words wants a robot's mail too, such as a receipt."""
        return any(term[0] in _NAMES_A_TARGET for term in self.terms) or any(wanted for wanted, _ in self.labels)

    def wants(self, *, automatic: bool) -> bool:
        return self.automatic == automatic if self.automatic is not None else self.names_a_target or not automatic

    def covers(self, received: datetime) -> bool:
        return (not self.after or received >= self.after) and (not self.before or received < self.before)

    @property
    def days(self) -> list[object]:
        """IMAP compares dates in the server's zone, so this is wider than `covers`."""
        since = ["SINCE", self.after.date() - timedelta(days=1)] if self.after else []
        return [*since, *(["BEFORE", self.before.date() + timedelta(days=2)] if self.before else [])]


def read_query(text: str, now: datetime, zone: tzinfo) -> Query:
    if len(text) > LONGEST_QUERY:
        raise InputError(f"A search can have at most {LONGEST_QUERY} characters.")
    query, rest = Query(), []
    for token in _TOKEN.finditer("".join(each if each.isprintable() else " " for each in text)):
        if not _take(query, (token[2] or "").lower(), token[3] or token[4] or "", not token[1], now, zone):
            rest.append(token[0])
    try:
        query.terms += parse_query(" ".join(rest))
    except InputError as error:
        raise InputError(f"{str(error).partition(' Use words')[0]} {_HELP}") from None
    return query


def _take(query: Query, operator: str, value: str, wanted: bool, now: datetime, zone: tzinfo) -> bool:
    """False for what is left to `parse_query`."""
    state = value.lower() if operator == "is" else ""
    if operator == "label":
        query.labels.append((wanted, value))
    elif state in ("flagged", "starred"):
        query.terms.append(["FLAGGED" if wanted else "UNFLAGGED"])
    elif state == "automatic":
        query.automatic = wanted
    elif not wanted:
        if operator in ("in", "folder", "account", "after", "before"):
            raise InputError(f"{operator}: cannot be negated.")
        return False
    elif operator in ("in", "folder"):
        query.folder = value
    elif operator == "account":
        query.account = value.lower()
    elif operator in ("after", "since", "newer_than"):
        query.after = _moment(value, now, zone)
    elif operator in ("before", "older_than"):
        query.before = _moment(value, now, zone)
    elif state in ("new", "unanswered"):
        setattr(query, state, True)
    else:
        return False
    return True


def _moment(value: str, now: datetime, zone: tzinfo) -> datetime:
    try:
        if age := _AGE.fullmatch(value.lower()):
            moment = now - timedelta(hours=int(age[1]) * _HOURS[age[2]])
        elif day := re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", value):
            moment = datetime.combine(date(*map(int, day.groups())), datetime.min.time())
        else:
            moment = datetime.fromisoformat(value)
        if not 1970 <= moment.year <= 2200:
            raise ValueError
    except (ValueError, OverflowError):
        raise InputError(f"{value[:40]!r} is not a date such as 2027-01-31, or an age such as 2d.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
