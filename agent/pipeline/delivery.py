"""The parts of a channel's delivery step: what is queued, and what the owner has approved."""

from collections.abc import Callable

from agent.agenda.markers import edition_of
from agent.core.calendar import Calendar
from agent.core.channel import OutgoingMessage
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.settings import Settings
from agent.knowledge.vault import Vault
from agent.messaging.approvals import Approval, Approvals, NoteChange
from agent.messaging.outbox import Outbox
from agent.pipeline.batches import process_each
from agent.store.notices import Notices
from agent.store.table import Table
from agent.text.catalog import reason
from agent.text.strings import escape_markdown

IsUnchanged = Callable[[str, str], bool]  # an event's id and edition


def is_unchanged(calendar: Calendar, event_id: str, edition: str) -> bool:
    """Whether the task that a delayed action came from still stands."""
    event = calendar.get(event_id)
    return event is not None and not event.deleted and edition_of(event) == edition


def deliver_queued(
    outbox: Outbox, channel: str, is_unchanged: IsUnchanged, check_before_acting: Callable[[], None]
) -> None:
    def deliver(message: OutgoingMessage) -> None:
        check_before_acting()
        outbox.deliver(message.key, lambda each: is_unchanged(each.event_id, each.edition))

    process_each(outbox.queued(channel), deliver, "delivering a message", reraise=Exception)


def run_all(*parts: Callable[[], None]) -> None:
    """A failure in one part stops no other. The last is raised at the end, so that health has its cause."""
    failure = None
    for part in parts:
        try:
            part()
        except Exception as error:
            failure = error
    if failure:
        raise failure


class ApprovalFollowUp:
    """Carries out what was approved, and drops what has expired."""

    def __init__(
        self,
        approvals: Approvals,
        outgoing: Table[OutgoingMessage],
        vault: Vault,
        notices: Notices,
        is_unchanged: IsUnchanged,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._table = approvals.table
        self._outgoing = outgoing
        self._vault = vault
        self._notices = notices
        self._is_unchanged = is_unchanged
        self._settings = settings
        self._clock = clock

    def has_work(self) -> bool:
        return self._table.open_since() is not None

    def run(self) -> None:
        process_each(self._table.open(), self._follow_up, "following up an approval", reraise=Exception)

    def _follow_up(self, approval: Approval) -> None:
        if approval.state == "approved":
            if isinstance(approval.action, OutgoingMessage):
                # Its event is re-read when it is delivered.
                self._outgoing.add(approval.action.as_approved(self._clock()))
            else:
                self._change_note(approval, approval.action)
            self._table.update(approval.key, lambda each: each.become("carried out"))
        elif self._clock() >= approval.expires:
            text = self._settings.translate("approvals.expired", summary=escape_markdown(approval.summary))
            self._notices.tell(f"expired:{approval.key}", text, exposed=True)
            self._table.update(approval.key, lambda each: each.become("expired"), Approval.is_held)

    def _change_note(self, approval: Approval, change: NoteChange) -> None:
        try:
            if not self._is_unchanged(approval.event_id, approval.edition):
                raise InputError(reason("messaging.task_changed"))
            # The owner has read these very words, so they are no longer outside text.
            if change.append:
                self._vault.append(change.path, change.text, key=change.key, exposed=False)
            else:
                self._vault.write(change.path, change.text, version=change.version, exposed=False)
        except InputError as error:
            translate = self._settings.translate
            path, why = escape_markdown(change.path), escape_markdown(translate(error.reason))
            self._notices.tell(f"unchanged:{approval.key}", translate("approvals.note_unchanged", path=path, why=why))
