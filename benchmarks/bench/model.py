"""The one model that every contender talks to, whatever the shape of its API."""

import re
import threading
import time
from dataclasses import dataclass

_JOB = re.compile(r"job-[a-z]+-\d+")


@dataclass(frozen=True)
class Job:
    name: str
    due: float
    seconds: float = 0  # how long the model thinks
    has_effect: bool = False

    @property
    def prompt(self):
        return f"Say hello ({self.name})."


@dataclass(frozen=True)
class Asked:
    job: str | None
    at: float
    size: int


class Trap:
    """Holds one request unanswered while its sender is killed."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()


class Model:
    def __init__(self):
        self.jobs = {}
        self.asked = []
        self.closed = set()  # jobs that were given their closing answer
        self.traps = {}  # by job name, and whether the job has had its effect

    def answer(self, words, size, has_acted):
        """The job whose effect is to be called for, or None for a closing answer."""
        names = _JOB.findall(words)
        job = self.jobs.get(names[-1]) if names else None
        self.asked.append(Asked(job and job.name, time.time(), size))
        if job is None:
            return None
        if trap := self.traps.pop((job.name, has_acted), None):
            trap.reached.set()
            trap.released.wait()
            return None
        if job.has_effect and not has_acted:
            return job
        time.sleep(job.seconds)
        self.closed.add(job.name)
        return None

    def first_request(self, job):
        return next((asked for asked in self.asked if asked.job == job.name), None)
