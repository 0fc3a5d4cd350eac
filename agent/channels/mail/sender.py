"""Whether Gmail proved that a mail comes from the address in its From line."""

import authres

from agent.channels.mail.parse import Mail
from agent.text.strings import one_line

GMAIL = "mx.google.com"
MAX_RESULTS = 8000  # Characters. Gmail writes a few hundred.
MAX_COMMENTS = 50  # The parser recurses into each, and carries on from the wrong place if that overflows.

_SEND_DIRECTLY = "Send it straight to Morrow's address from your mail provider's own app or website."


def check_sender(mail: Mail) -> str:
    """Nothing when the sender is proven; otherwise why not, and what the owner can do about it."""
    if not mail.sender:
        return "The mail does not have exactly one From address. Send it again from a single address."
    domain = mail.sender.rpartition("@")[2]
    shown = one_line(domain, 100)
    # Gmail writes its header on top. Any below it came with the mail.
    results = mail.header("Authentication-Results")
    if not results:
        return f"Gmail recorded no check of the sender (no Authentication-Results header). {_SEND_DIRECTLY}"
    report = _read(results)
    if report is None:
        return f"Gmail's check of the sender (the Authentication-Results header) cannot be read. {_SEND_DIRECTLY}"
    if report.authserv_id != GMAIL:
        return f"The topmost check of the sender was not made by Gmail ({GMAIL}). {_SEND_DIRECTLY}"
    checks = [result for result in report.results if getattr(result, "method", "") == "dmarc"]
    if not checks:
        return (
            f"Gmail made no DMARC check, which usually means that {shown} has no DMARC record. "
            "Publish SPF, DKIM and DMARC records for it, or write from an address that has them, such as a Gmail one."
        )
    if any(check.result != "pass" for check in checks):
        return f"The mail did not pass the DMARC check for {shown}. {_SEND_DIRECTLY} If you did, mend its SPF and DKIM."
    proven = [
        (p.value or "").lower() for check in checks for p in check.properties if (p.type, p.name) == ("header", "from")
    ]
    if len(checks) != 1 or proven != [domain]:
        return f"The DMARC check that passed was not for {shown} alone, the domain in From. {_SEND_DIRECTLY}"
    return ""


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
