"""Who may come in: tokens, the login cookie, and a throttle on guessing."""

import hashlib
import hmac
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Container

from flask import Flask, request, session
from flask.sessions import SecureCookieSessionInterface

FREE_FAILURES = 5  # a minute
LONGEST_DELAY_SECONDS = 2.0
MOST_DELAYED = 4
_WINDOW_SECONDS = 60


def matches(given: bytes, token: str) -> bool:
    """In constant time, whatever the two lengths."""
    digests = hashlib.sha256(given).digest(), hashlib.sha256(token.encode()).digest()
    return hmac.compare_digest(*digests) and bool(token)


def presented_token(*, basic: bool = False) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip().encode("latin-1", "replace")  # the bytes as they were sent
    login = request.authorization
    return (login.password or "").encode() if basic and login and login.type == "basic" else b""


def log_in() -> None:
    session.clear()
    session.permanent = True
    session["csrf"] = secrets.token_urlsafe(24)


def is_logged_in(revoked: Container[str]) -> bool:
    """A login is known by its CSRF token."""
    return "csrf" in session and session["csrf"] not in revoked


def has_csrf_token() -> bool:
    given = request.headers.get("X-CSRF-Token") or request.form.get("csrf", "")
    return matches(given.encode(), session.get("csrf", ""))


class Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """TLS ends at a proxy, so only the browser knows whether it is in use."""
        return request.headers.get("Origin", "").startswith("https://")


class Throttle:
    """Delays the answers to repeated failures. The right token never comes here, so nobody can lock the owner out.

    Failures are counted together, since behind a proxy all come from one address.
    """

    def __init__(self, sleep: Callable[[float], None] = time.sleep) -> None:
        self._sleep = sleep
        self._failures: deque[float] = deque(maxlen=2 * FREE_FAILURES)
        self._lock = threading.Lock()
        self._slots = threading.BoundedSemaphore(MOST_DELAYED)

    def failed(self, now: float) -> float:
        """Returns the delay that this failure has earned. With every slot taken it is not waited out."""
        with self._lock:
            self._failures.append(now)
            excess = sum(now - each < _WINDOW_SECONDS for each in self._failures) - FREE_FAILURES
        delay = min(LONGEST_DELAY_SECONDS, 0.125 * 2.0**excess) if excess > 0 else 0
        if delay and self._slots.acquire(blocking=False):
            try:
                self._sleep(delay)
            finally:
                self._slots.release()
        return delay
