"""Morrow as a contender: a real `morrow up`, with its jobs on the sandbox's calendar."""

from datetime import UTC, datetime

from agent.core.settings import Loop
from agent.sandbox import call
from benchmarks.bench.model import Model
from tests.support.stack import Stack

IDLE_SECONDS = 15  # in place of five minutes, which would only make the trial longer


def zone_just_past_midnight():
    """No plan falls due between midnight and 02:00, so planning stays on and the only work is the jobs."""
    hour = datetime.now(UTC).hour
    return f"Etc/GMT{hour if hour <= 12 else hour - 24:+d}"


class Morrow:
    name = "Morrow"

    def __init__(self, folder, tick):
        self.tick, self.model = tick, Model()
        scale = tick / Loop().tick_seconds
        self._stack = Stack(
            folder / "home",
            started=False,
            owner={"timezone": zone_just_past_midnight()},
            google={"write_gap_seconds": None},
            clones={"idle_seconds": IDLE_SECONDS},
            plan={"enabled": None},
            loop={
                "tick_seconds": tick,
                "lease_seconds": max(5, scale * Loop().lease_seconds),
                "retry_seconds": scale * Loop().retry_seconds,
            },
        )
        self._sandbox = self._stack.sandbox
        self._sandbox.claude.script = self._script

    def _script(self, request):
        if job := self.model.answer(request.prompt, request.size, request.turn > 0):
            return call("send_mail", to=[self._sandbox.owner], subject=f"Mark of {job.name}", body="Hello.")
        return "Hello."

    def schedule(self, jobs):
        for place, job in enumerate(jobs):
            self.model.jobs[job.name] = job
            # Events that start together are listed by id, and the order of the jobs is part of the trial.
            self._sandbox.calendar.add(job.prompt, datetime.fromtimestamp(job.due, UTC), id=f"job{place:05}")

    def start(self):
        self._stack.start(wait=False)

    def is_ready(self):
        return self._stack.output.rpartition("started")[2].count("worker ready") >= 2

    def kill(self):
        self._stack.kill()

    def close(self):
        self.kill()
        self._sandbox.stop()

    def processes(self):
        return self._stack.processes()

    def effects(self, job):
        return sum(mail.subject == f"Mark of {job.name}" for mail in self._sandbox.gmail.sent)

    def is_finished(self, job):
        return [run.outcome for run in self._stack.runs() if run.title == job.prompt] == ["done"]

    def google_calls(self, since, until):
        calls = (each for each in list(self._sandbox.calls) if not each.name.startswith("claude."))
        return sum(since <= each.at.timestamp() < until for each in calls)

    @property
    def output(self):
        return self._stack.output
