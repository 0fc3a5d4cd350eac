"""The trials. Each has an instance of the contender to itself, and all keep to one timetable."""

import math
import os
import random
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate

import psutil

from benchmarks.bench.model import Job, Trap
from benchmarks.bench.morrow import IDLE_SECONDS

KILLS = ("before", "in", "after")
_SETTLE_SECONDS = 5
_REST_SECONDS = 50  # after the last job, before memory is measured
LONG_JOBS = 5
_PATIENCE_SECONDS = 20  # beyond a tick, for the last job to start
abandoned = threading.Event()


class Unmeasured(Exception):
    pass


@dataclass
class Figures:
    """None or empty where nothing was measured. A job that never started has an infinite delay."""

    delays: list = field(default_factory=list)
    delays_beside: list = field(default_factory=list)
    request_bytes: int | None = None
    kills: dict = field(default_factory=dict)
    idle_model_calls: int | None = None
    idle_google_calls: int | None = None
    fresh_mib: float | None = None
    worked_mib: float | None = None
    troubles: list = field(default_factory=list)


def random_seconds(start, count, least_gap, most_gap):
    """Whole seconds, as a calendar keeps them, with no regard to the minute."""
    return list(accumulate((random.randint(least_gap, most_gap) for _ in range(count)), initial=math.ceil(start)))[1:]


class Timetable:
    """The first instances start; one idle tick; the other instances start; then jobs fall due at random seconds."""

    def __init__(self, tick, samples, start_seconds):
        self.tick, self.start_seconds = tick, start_seconds
        self.idle_tick = self.whole(time.time() + start_seconds + IDLE_SECONDS)
        self.others_start = self.idle_tick + _SETTLE_SECONDS + 1
        self.first = self.whole(self.others_start + start_seconds)
        self.dues = random_seconds(self.first, samples, max(1, tick // 6), max(2, tick * 2 // 3))
        # More than a tick apart, so that one long job has ended when the next is due.
        self.long_dues = random_seconds(self.first - tick, min(samples, LONG_JOBS), tick + 2, 2 * tick + 1)

    def whole(self, seconds):
        return math.ceil(seconds / self.tick) * self.tick

    def between_ticks(self):
        """When a restart takes no processor time from the jobs that are being timed."""
        now = time.time()
        return max(now, self.whole(now - self.tick / 2) + self.tick / 6)


def wait_until(deadline, condition=lambda: False):
    while not condition():
        if time.time() >= deadline:
            return False
        if abandoned.wait(min(0.5, deadline - time.time())):
            raise Unmeasured("it was interrupted")
    return True


def memory_mib(contender):
    processes = contender.processes()
    if not processes or processes[0].status() == psutil.STATUS_ZOMBIE:
        raise Unmeasured("it had stopped running")
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def _start(contender, jobs, deadline):
    contender.schedule(jobs)
    contender.start()
    if not wait_until(deadline, contender.is_ready):
        raise Unmeasured("it did not start in time; on a slow machine, raise --start-seconds")


def _delays(contender, jobs, patience):
    model = contender.model
    wait_until(jobs[-1].due + patience, lambda: all(map(model.first_request, jobs)))
    return [asked.at - job.due if (asked := model.first_request(job)) else math.inf for job in jobs]


def on_time(contender, timetable, figures):
    """Leaves the contender running, for its memory after work."""
    jobs = [Job(f"job-plain-{number}", due) for number, due in enumerate(timetable.dues)]
    since, until = timetable.idle_tick - 1, timetable.idle_tick - 1 + timetable.tick
    _start(contender, jobs, since - 2)
    wait_until(timetable.others_start - 1)
    figures.fresh_mib = memory_mib(contender)
    wait_until(until)
    figures.idle_model_calls = sum(since <= asked.at < until for asked in contender.model.asked)
    figures.idle_google_calls = contender.google_calls(since, until)
    figures.delays = _delays(contender, jobs, contender.tick + _PATIENCE_SECONDS)
    figures.request_bytes = max(
        (asked.size for asked in map(contender.model.first_request, jobs) if asked), default=None
    )
    wait_until(time.time() + _REST_SECONDS)


def beside(contender, timetable, figures):
    """A job that lasts a tick is due at the same second, and is ahead in the list."""
    long = [Job(f"job-long-{number}", due, timetable.tick) for number, due in enumerate(timetable.long_dues)]
    short = [Job(f"job-short-{number}", due) for number, due in enumerate(timetable.long_dues)]
    wait_until(timetable.others_start)
    _start(contender, [job for pair in zip(long, short, strict=True) for job in pair], timetable.first)
    figures.delays_beside = _delays(contender, short, contender.tick + _PATIENCE_SECONDS)
    if not any(map(contender.model.first_request, long)):
        figures.delays_beside = []
        raise Unmeasured("no long job ever ran")
    contender.kill()


def kills(contender, timetable, figures):
    """Four jobs with an effect each. The first is left in peace, to show that the contender can do such a job."""
    os.nice(5)  # of this thread and what it starts: nothing is timed here
    gap = timetable.whole(max(2 * contender.tick, timetable.start_seconds))
    control, *jobs = [
        Job(f"job-{case}-0", timetable.first + number * gap, has_effect=True)
        for number, case in enumerate(("control", *KILLS))
    ]
    traps = [Trap(), Trap()]
    contender.model.traps = {(jobs[1].name, False): traps[0], (jobs[2].name, True): traps[1]}
    wait_until(timetable.others_start)
    _start(contender, [control, *jobs], control.due + gap / 2)
    wait_until(jobs[0].due - timetable.tick / 6)
    if (verdict := _verdict(contender, control)) != "once":
        raise Unmeasured(f"with no kill at all, its job was {verdict}")
    contender.kill()
    wait_until(jobs[0].due + timetable.tick / 6)
    contender.start()
    for job, trap in zip(jobs[1:], traps, strict=True):
        if not wait_until(job.due + gap, trap.reached.is_set):
            raise Unmeasured(f"{job.name} never reached the point of its kill")
        contender.kill()
        trap.released.set()
        wait_until(timetable.between_ticks())
        contender.start()
    wait_until(jobs[-1].due + gap + contender.tick - timetable.tick / 6)
    memory_mib(contender)  # a contender that failed to start again has not been tried
    figures.kills = {case: _verdict(contender, job) for case, job in zip(KILLS, jobs, strict=True)}
    contender.kill()


def _verdict(contender, job):
    effects = contender.effects(job)
    if effects > 1:
        return "repeated"
    if not effects:
        return "lost"
    return "once" if contender.is_finished(job) else "left unfinished"


def attempt(trial, contender, timetable, figures):
    """One contender's failure leaves the other figures standing."""
    try:
        trial(contender, timetable, figures)
    except Exception as error:
        reason = str(error) if isinstance(error, Unmeasured) else repr(error)
        figures.troubles.append(f"{trial.__name__}: {reason}")
        contender.kill()
        if not abandoned.is_set():
            print(f"{contender.name}, {trial.__name__}: {reason}\n{contender.output[-3000:]}", file=sys.stderr)


def after_work(contender, timetable, figures):
    if figures.delays:
        figures.worked_mib = memory_mib(contender)


TRIALS = {"on-time": on_time, "beside": beside, "kills": kills}
