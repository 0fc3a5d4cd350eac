"""What is new for a task. A run sees one fixed set of mails, and the task moves on only once the run has succeeded."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from pydantic import ValidationError

from agent.core.clock import Clock
from agent.core.run import stable_key
from agent.inboxes import new_mail
from agent.inboxes.inbox import Inboxes
from agent.inboxes.new_mail import Cursor, Look
from agent.inboxes.query import Query, read_query
from agent.inboxes.search import Found
from agent.inboxes.session import Session
from agent.runs.attempt import Attempt
from agent.runs.interrupts import Ended
from agent.store.flags import Flags
from agent.text.catalog import reason

ANY = "any"
_TRIAGE = "inbox-triage"  # the skill implies the directive
_CURSOR_KEPT = timedelta(days=400)


class NewMail:
    def __init__(self, inboxes: Inboxes, flags: Flags, clock: Clock) -> None:
        self._inboxes = inboxes
        self._flags = flags
        self._clock = clock

    @contextmanager
    def following(self, attempt: Attempt) -> Iterator[None]:
        """Around a clone's work. Raises Ended when its task waits for new mail and there is none."""
        try:
            if _awaited(attempt) and not attempt.run.started:
                self._skip_unless_any(attempt)
            yield
        except Ended as ended:
            if ended.outcome in ("skipped", "done"):  # mail that a condition turned down must not start it again
                self._move_on(attempt)
            raise
        self._move_on(attempt)

    def _skip_unless_any(self, attempt: Attempt) -> None:
        """It reads only headers, and shows the model nothing."""
        if "inbox" not in attempt.run.grant.toolsets(attempt.settings.default_tools):
            raise Ended("refused", reason("accounts.no_inbox"))
        count = 0
        for inbox in self._inboxes.called(self._filter(attempt).account):
            with inbox.session() as session:
                look = self._look(attempt, session, afresh=True)
            count += len(look.wanted)
        if not count:
            raise Ended("skipped", reason("accounts.no_new_mail"))

    def listed(self, attempt: Attempt, session: Session, query: Query) -> Found:
        found = new_mail.listed(session, self._look(attempt, session), query)
        return found or new_mail.listed(session, self._look(attempt, session, afresh=True), query) or Found()

    def account_awaited(self, attempt: Attempt) -> str:
        return self._filter(attempt).account

    def _move_on(self, attempt: Attempt) -> None:
        """The mails that this run looked at are no longer new to its task."""
        for account in self._inboxes:
            if look := _saved_look(attempt, account):
                for name in _cursor_names(attempt, account):
                    self._flags.set(name, look.cursor.model_dump_json(), _CURSOR_KEPT)

    def _look(self, attempt: Attempt, session: Session, *, afresh: bool = False) -> Look:
        if not afresh and (saved := _saved_look(attempt, session.account)):
            return saved
        cursors = []
        for name in _cursor_names(attempt, session.account):
            with suppress(ValidationError):
                cursors.append(Cursor.model_validate_json(self._flags.value(name)))
        last = max(cursors, key=lambda cursor: (cursor.at, cursor.uid), default=None)
        look = new_mail.look(session, last, self._filter(attempt), self._inboxes.is_automatic, self._clock())
        attempt.save_checkpoint(f"new mail:{session.account}", look.model_dump_json())
        return look

    def _filter(self, attempt: Attempt) -> Query:
        words = _awaited(attempt)
        return read_query("" if words == ANY else words, self._clock(), attempt.settings.zone)


def _awaited(attempt: Attempt) -> str:
    if attempt.task is None:
        return ""
    return attempt.task.directives.if_new_mail or (ANY if attempt.task.directives.skill == _TRIAGE else "")


def _saved_look(attempt: Attempt, account: str) -> Look | None:
    saved = attempt.checkpoint(f"new mail:{account}")
    return Look.model_validate_json(saved) if saved else None


def _cursor_names(attempt: Attempt, account: str) -> list[str]:
    """Events with the same words are one task, and so is a series whose words change. Messages count as one more."""
    task = attempt.task
    identities = [(task.title, task.body), task.event.series_id] if task else ["messages"]
    return [f"new-mail:{stable_key(account, identity, _awaited(attempt))}" for identity in identities if identity]
