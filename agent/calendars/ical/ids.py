"""From a UID to an event's id, which goes into run ids, addresses and file names."""

import re
from datetime import UTC, datetime

from agent.core.run import stable_key

_OWN_SUFFIX = "@morrow.invalid"
# An event that was exported from Google keeps the id that it had there, so the ledger knows whether it has run.
_EXPORTED_SUFFIX = "@google.com"
# The export drops private properties. Morrow's ids are 32 hex digits, unlike those that Google makes.
_OWN_EXPORTED = re.compile(r"[0-9a-f]{32}" + re.escape(_EXPORTED_SUFFIX))
_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9@.-]{0,99}")
_TIME = "%Y%m%dT%H%M%S"


def own_uid(event_id: str) -> str:
    """Morrow knows its own events by this alone, since an app may drop every property that it does not know."""
    return event_id + _OWN_SUFFIX


def is_own(uid: str) -> bool:
    return uid.lower().endswith(_OWN_SUFFIX) or bool(_OWN_EXPORTED.fullmatch(uid.lower()))


def event_id_of(uid: str) -> str:
    name = (uid.lower().removesuffix(_OWN_SUFFIX) if is_own(uid) else uid).removesuffix(_EXPORTED_SUFFIX)
    return name if _PLAIN.fullmatch(name) else stable_key(uid)


def instance_id(series_id: str, original_start: datetime) -> str:
    return f"{series_id}_{original_start.astimezone(UTC):{_TIME}}Z"


def split_id(event_id: str) -> tuple[str, datetime | None]:
    """The id of the event or series, and for an instance its original start."""
    series_id, _, start = event_id.partition("_")
    try:
        return series_id, datetime.strptime(start, f"{_TIME}%z")
    except ValueError:
        return event_id, None
