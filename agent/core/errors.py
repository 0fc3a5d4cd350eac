"""Whose fault it is decides what happens next, so each kind has its own exception."""

from agent.text.catalog import Reason, verbatim


class InputError(Exception):
    """Input that a person, or a model, can correct. The message names the cause and is shown with no traceback.

    `str()` gives English. What the owner reads in their own language is raised with a Reason.
    """

    def __init__(self, cause: str | Reason) -> None:
        self.reason = verbatim(cause) if isinstance(cause, str) else cause
        super().__init__(self.reason.words("en"))


class Outage(Exception):
    """A dependency cannot answer now. Work waits, and no attempt is counted. The message holds no private text."""

    def __init__(self, service: str, detail: str, retry_after: float = 0, *, fix: Reason | None = None) -> None:
        super().__init__(f"{service}: {detail}")
        self.fix = fix  # the owner's next step, if there is one
        self.service = service
        self.retry_after = retry_after


class SignedOut(Outage):
    """A service no longer accepts the token or password. Only the owner can mend it, and `fix` says how."""

    def __init__(self, service: str, detail: str, *, account: str = "", fix: Reason | None = None) -> None:
        super().__init__(service, detail, fix=fix)
        self.account = account or service.lower()  # the name of its line in health


class Halted(Outage):
    """Morrow must not go on: its clock is wrong, or another install holds the account."""

    def __init__(self, cause: Reason, fix: Reason) -> None:
        super().__init__("Halted", f"{cause.words('en')} {fix.words('en')}", fix=fix)
        self.reason = cause


class Rejected(Exception):
    """The service understood the request and will never accept it."""


class Duplicate(Rejected):
    """An event with this id exists, or did until someone deleted it."""


class Stale(Rejected):
    """The event changed after it was read."""
