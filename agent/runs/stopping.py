"""End the run of a chat message early: the owner said `stop`, or edited the message."""

from agent.core.channel import BROWSER
from agent.core.clock import Clock
from agent.core.run import Run
from agent.runs.interrupts import Ended
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.text.catalog import reason

_STOPPED, _EDITED = "messengers.stopped_by_owner", "messengers.edited"


class Stopper:
    def __init__(self, ledger: Ledger, flags: Flags, clock: Clock) -> None:
        self._ledger = ledger
        self._flags = flags
        self._clock = clock

    def stop_before(self, stop: Run) -> list[Run]:
        """Stop the runs of the messages that came before `stop`. A chat app shows all its threads as one chat."""
        runs = [
            run
            for run in self._ledger.owed(stop.channel)
            if run.lane == "mail" and run.due <= stop.due and (stop.channel != BROWSER or _same_thread(run, stop))
        ]
        # One that has waited for days is not what the owner means, unless nothing else is under way.
        runs = [run for run in runs if not run.is_parked] or runs[-1:]
        for run in runs:
            self._end(run, _STOPPED)
        return runs

    def supersede(self, run_id: str) -> None:
        """A run that has begun to act goes on, so that the edit's run is told what was done."""
        run = self._ledger.get(run_id)
        if run and run.lane == "mail" and not (run.outcome or run.acted):
            self._end(run, _EDITED)

    def _end(self, run: Run, code: str) -> None:
        self._flags.set(f"stop:{run.id}", code)
        self._ledger.change_unleased(run, lambda each: each.end("cancelled", reason(code), self._clock()))


def check_not_stopped(run: Run, flags: Flags) -> None:
    """For the attempt that holds the run's lease."""
    code = flags.value(f"stop:{run.id}") if run.trigger == "chat" else ""
    if code == _STOPPED or (code == _EDITED and not run.acted):
        raise Ended("cancelled", reason(code))


def _same_thread(one: Run, other: Run) -> bool:
    return one.thread is not None and other.thread is not None and one.thread.key == other.thread.key
