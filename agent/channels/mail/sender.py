"""Whether Gmail proved that a mail comes from the address in its From line."""

import authres

from agent.channels.mail.parse import Mail
from agent.text.catalog import Reason, reason
from agent.text.strings import one_line

GMAIL = "mx.google.com"
MAX_RESULTS = 8000  # Characters. Gmail writes a few hundred.
MAX_COMMENTS = 50  # The parser recurses into each, and carries on from the wrong place if that overflows.


def check_sender(mail: Mail) -> Reason | None:
    """None when the sender is proved. Otherwise why not, and what the owner can do about it."""
    if not mail.sender:
        return reason("mailbox.not_one_sender")
    domain = mail.sender.rpartition("@")[2]
    shown = one_line(domain, 100)
    # Gmail writes its header on top. Any below it came with the mail.
    results = mail.header("Authentication-Results")
    if not results:
        return reason("mailbox.no_results")
    report = _read(results)
    if report is None:
        return reason("mailbox.unreadable_results")
    if report.authserv_id != GMAIL:
        return reason("mailbox.foreign_results", server=f"Gmail ({GMAIL})")
    checks = [result for result in report.results if getattr(result, "method", "") == "dmarc"]
    if not checks:
        return reason("mailbox.no_dmarc", domain=shown)
    if any(check.result != "pass" for check in checks):
        return reason("mailbox.dmarc_failed", domain=shown)
    proven = [
        (p.value or "").lower() for check in checks for p in check.properties if (p.type, p.name) == ("header", "from")
    ]
    if len(checks) != 1 or proven != [domain]:
        return reason("mailbox.dmarc_other_domain", domain=shown)
    return None


def _read(results: str) -> authres.AuthenticationResultsHeader | None:
    if len(results) > MAX_RESULTS or results.count("(") > MAX_COMMENTS:
        return None
    try:
        report = authres.parse_value(results)
    except authres.AuthResError:
        return None
    # Gmail repeats the envelope address inside a comment, which a bracket in that address could close.
    values = (p.value or "" for result in report.results for p in getattr(result, "properties", ()))
    return None if any(")" in value for value in values) else report
