"""The receiving server's own DMARC result.

A sender can add lookalike Authentication-Results headers, but only below the server's. So a result counts only at
the place where that provider writes its own.
"""

from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import Any

import authres

from agent.channels.mail.domains import vouches_for
from agent.channels.mail.parse import Mail
from agent.text.catalog import Reason, reason
from agent.text.strings import one_line

GMAIL = "mx.google.com"
FASTMAIL = "messagingengine.com"
ICLOUD = "icloud.com"
MAX_RESULTS = 8000  # Characters. Servers write a few hundred.
MAX_COMMENTS = 50  # The parser recurses into each, and carries on from the wrong place if that overflows.

_HEADER = "authentication-results"
_FASTMAIL_HEADERS = 4


def check_dmarc(mail: Mail, authserv_ids: Sequence[str]) -> Reason | None:
    """None when the result proves the From address. Otherwise why not, and what the owner can do about it."""
    if not mail.header(_HEADER):
        return reason("mailbox.no_results")
    own_header = _servers_own_header(mail, authserv_ids)
    if own_header is None:
        names = ", ".join(f"Gmail ({name})" if name == GMAIL else name for name in authserv_ids)
        return reason("mailbox.foreign_results", server=names)
    results = _parse(own_header) if own_header else []
    if results is None:
        return reason("mailbox.unreadable_results")
    domain = mail.sender.rpartition("@")[2]
    shown = one_line(domain, 100)
    checks = [result for result in results if getattr(result, "method", "") == "dmarc"]
    if all(check.result == "none" for check in checks):
        return reason("mailbox.no_dmarc", domain=shown)
    if any(check.result != "pass" for check in checks):
        return reason("mailbox.dmarc_failed", domain=shown)
    # For a sender on a subdomain, the result may name the parent whose policy was used.
    checked = [(p.value or "").lower() for p in checks[0].properties if (p.type, p.name) == ("header", "from")]
    if len(checks) != 1 or len(checked) != 1 or not vouches_for(checked[0], domain):
        return reason("mailbox.dmarc_other_domain", domain=shown)
    return None


def topmost_server(mail: Mail) -> str:
    return one_line(_server_name(mail.header(_HEADER)), 100)


def _servers_own_header(mail: Mail, authserv_ids: Sequence[str]) -> str | None:
    """The header with the server's DMARC result. "" if it wrote none, and None if the topmost is another server's."""
    headers = _topmost_block(mail)
    names = [_server_name(header) for header in headers]
    if _is_under(names[0], FASTMAIL) and any(_is_under(each, FASTMAIL) for each in authserv_ids):
        # Four headers under the name of one of its many hosts, with DMARC in the last.
        own = takewhile(lambda header: _server_name(header) == names[0], headers[:_FASTMAIL_HEADERS])
        return next((header for header in own if _may_hold_dmarc(header)), "")
    if _is_under(names[0], ICLOUD) and any(_is_under(each, ICLOUD) for each in authserv_ids):
        # One header for each check, in this order.
        place = 0
        for earlier in ("bimi.icloud.com", "arc.icloud.com"):
            place += names[place : place + 1] == [earlier]
        return headers[place] if names[place : place + 1] == ["dmarc.icloud.com"] else ""
    return headers[0] if names[0] in authserv_ids else None


def _topmost_block(mail: Mail) -> list[str]:
    """The results that one server wrote. Whatever lies below the next Received or the From came from elsewhere."""
    from_first = dropwhile(lambda name: name != _HEADER, mail.header_order)
    block = list(takewhile(lambda name: name not in ("received", "from"), from_first))
    return list(mail.headers[_HEADER][: block.count(_HEADER)])


def _server_name(header: str) -> str:
    return next(iter(header.partition(";")[0].lower().split()), "")


def _is_under(name: str, domain: str) -> bool:
    return f".{name}".endswith(f".{domain}")


def _may_hold_dmarc(header: str) -> bool:
    results = _parse(header)
    if results is None:
        return "dmarc" in header.lower()
    return any(getattr(result, "method", "") == "dmarc" for result in results)


def _parse(header: str) -> list[Any] | None:
    if len(header) > MAX_RESULTS or header.count("(") > MAX_COMMENTS:
        return None
    try:
        results = list(authres.parse_value(header).results)
    except authres.AuthResError:
        return None
    # Servers repeat the envelope address inside a comment, which a bracket in that address could close.
    values = (p.value or "" for result in results for p in getattr(result, "properties", ()))
    return None if any(")" in value for value in values) else results
