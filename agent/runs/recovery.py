"""Go on safely from a ledger that is out of date: restored, rolled back, or left idle while another install worked.

Whatever it shows as unfinished may have been finished since. A stamp or mark on the calendar or the channel decides
where there is one. The rest is dropped and named.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from agent.core.channel import OutgoingMessage
from agent.core.run import Run
from agent.core.settings import Settings
from agent.messaging.held import Approval
from agent.store.connection import Store
from agent.store.ledger import Ledger
from agent.store.progress import Progress
from agent.store.table import Table
from agent.text.catalog import Reason, reason
from agent.text.strings import one_line

_Repair = tuple[Reason | None, Callable[[], object]]  # what to tell the owner, and the write


class Recovery:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        progress: Progress,
        approvals: Table[Approval],
        outgoing: Table[OutgoingMessage],
        deferred: Table[OutgoingMessage],
        settings: Settings,
    ) -> None:
        self._store = store
        self._ledger = ledger
        self._progress = progress
        self._approvals = approvals
        self._outgoing = outgoing
        self._deferred = deferred
        self._settings = settings

    def run(self, tell: Callable[[list[Reason]], None]) -> None:
        """`tell` gets a line for each thing before it is dropped, so that a crash drops nothing unnamed."""
        self._store.call("DEL", "leases")  # stops every attempt that began on the old records
        repairs = [*self._runs(), *self._messages()]
        tell([line for line, _ in repairs if line])
        for _, write in repairs:
            write()

    def lost_in_quiet_hours(self, subjects: Mapping[str, str]) -> list[str]:
        """Of the messages that the home knows to be waiting, the subjects of those that Redis has no record of."""
        return [subject for key, subject in subjects.items() if self._deferred.get(key) is None]

    def _runs(self) -> Iterator[_Repair]:
        for run in self._ledger.owed():
            yield None, partial(self._progress.drop_checkpoints, run.id)
            yield self._owed_run(run)
        for run in self._ledger.unsettled():
            if not run.quiet and run.outcome in ("failed", "missed", "refused"):
                line = reason("recovery.not_reported", title=one_line(run.title), outcome=run.outcome)
                yield line, partial(self._ledger.note, run.id, Run.silence)

    def _owed_run(self, run: Run) -> _Repair:
        now = self._store.clock()
        if run.id == run.root and run.event_id:
            return None, partial(self._ledger.change_unleased, run, Run.forget_progress)
        if run.id == run.root and (run.message_id or run.day):  # the inbox or the chain opens it again if need be
            line = None
            if run.day and (run.day - self._settings.date_at(now)).days > 1:
                line = reason("recovery.plan_unfinished", title=run.title, day=str(run.day))
            return line, partial(self._ledger.forget, run.id)
        # A stamp or mark does not tell a second try from the first.
        ended = run.end("failed", reason("recovery.may_have_finished"), now, quiet=True).settle()
        line = reason("recovery.not_run_again", title=one_line(run.title), run=run.id)
        return line, partial(self._ledger.change_unleased, run, lambda _: ended)

    def _messages(self) -> Iterator[_Repair]:
        for approval in self._approvals.open():
            line = reason("recovery.held_dropped", summary=one_line(approval.summary))
            yield line, partial(self._approvals.update, approval.key, lambda each: each.become("withdrawn"))
        cause = reason("recovery.may_have_gone")
        for table in (self._outgoing, self._deferred):
            for message in table.open():
                to = one_line(", ".join(message.to))
                line = reason("recovery.unsent_dropped", subject=one_line(message.subject), to=to)
                yield line, partial(table.update, message.key, lambda each: each.give_up("dropped", cause))
