"""Turn Google's refusals into Morrow's exceptions. Google's own messages may quote private text, so none is kept."""

import json
import re
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime

from agent.core.clock import system_clock
from agent.core.errors import Duplicate, Outage, Rejected, SignedOut, Stale
from agent.text.catalog import Reason

QUOTA_LOCK_SECONDS = 3600
LONGEST_RETRY_AFTER = 6 * 3600

_THROTTLED = {"rateLimitExceeded", "userRateLimitExceeded", "concurrentLimitExceeded"}
_RETRY_AT = re.compile(rb"Retry after (\d{4}-[\d-]{5}T[\d:.]{8,18}(?:Z|[+-][\d:]{5}))")
_LOCKED = {"quotaExceeded", "dailyLimitExceeded"}


class TransientError(Outage):
    """An outage that may be over in a moment."""


class Gone(Rejected):
    """Google knows no such event, message, draft or calendar."""


def failure(service: str, status: int, content: bytes, retry_after: float, date: str) -> Exception:
    retry_after = retry_after or _wait_in_message(content, date)
    reason = _reason(content)
    detail = f"HTTP {status} {reason or ''}".strip()
    if status == 401:
        return signed_out(service, "Google does not accept the sign-in. Run `morrow auth`.")
    if reason == "insufficientPermissions":
        return signed_out(service, "the sign-in lacks a permission. Run `morrow auth` and tick every box.")
    if reason == "accessNotConfigured":
        return Outage(service, f"the {service} API is off. Enable it for your project in the Google Cloud console.")
    if reason in _LOCKED:
        return Outage(service, f"{detail}: a usage limit that lasts hours", max(retry_after, QUOTA_LOCK_SECONDS))
    if reason in _THROTTLED or status in (408, 429) or not 400 <= status < 500:
        return TransientError(service, detail, retry_after)
    if reason is None and status in (403, 404, 407):  # a proxy's 404 must not pass for "the owner deleted it"
        return Outage(service, f"{detail} from something other than Google's API")
    kind = {404: Gone, 409: Duplicate, 410: Gone, 412: Stale}.get(status, Rejected)
    return kind(f"{service}: {detail}")


def seconds_to_wait(retry_after: str, now: datetime) -> float:
    """A Retry-After header holds seconds or a date."""
    seconds = 0.0
    with suppress(ValueError, TypeError, OverflowError):
        seconds = (
            float(retry_after) if retry_after.isdigit() else (parsedate_to_datetime(retry_after) - now).total_seconds()
        )
    return min(max(seconds, 0), LONGEST_RETRY_AFTER)


def _wait_in_message(content: bytes, date: str) -> float:
    """Gmail can name the time in its message, with no header. It is by Google's clock, as the Date header is."""
    with suppress(ValueError, TypeError):
        if found := _RETRY_AT.search(content[:4096]):
            now = parsedate_to_datetime(date) if date else system_clock()
            return min(max((datetime.fromisoformat(found[1].decode()) - now).total_seconds(), 0), LONGEST_RETRY_AFTER)
    return 0


def _reason(content: bytes) -> str | None:
    """Google's one-word code, which may be empty. None when the body is not one of Google's errors."""
    try:
        error = json.loads(content)["error"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    with suppress(LookupError, TypeError):
        if re.fullmatch(r"[A-Za-z_]{1,40}", reason := error["errors"][0]["reason"]):
            return str(reason)
    return ""


def signed_out(service: str, detail: str) -> SignedOut:
    return SignedOut(service, detail, account="google", fix=Reason(code="health.fix_google"))
