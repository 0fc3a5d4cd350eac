"""The work that is under way when a fault strikes, and what the sandbox has seen of it."""

import itertools
import re
import time
from collections import Counter

from agent.sandbox import call, calls


class Jobs:
    def __init__(self, stack):
        self._stack = stack
        self._sandbox = stack.sandbox
        self._wording = itertools.count()  # never the same twice, so a step thought through again would show
        self._events, self._mails = {}, {}
        self._asked = Counter()
        self._sandbox.claude.script = self._model

    def _model(self, request):
        name = re.search(r"(task|mail)-\d+", request.prompt)[0]
        self._asked[name] += 1
        time.sleep(0.05)
        if request.turn:
            return "Finished."
        words = f"Wording {next(self._wording)}"
        if name.startswith("mail"):
            return call("reply", body=words)
        return calls(
            ("schedule_task", {"title": f"after-{name}", "start": "2099-01-05T09:00", "description": words}),
            ("send_mail", {"to": [self._sandbox.owner], "subject": name, "body": words}),
        )

    def add(self, number):
        task, mail = f"task-{number}", f"mail-{number}"
        self._events[task] = self._stack.task(task)["id"]
        self._mails[mail] = self._sandbox.gmail.deliver("A question.", subject=mail)
        return task, mail

    def names(self):
        return [*self._events, *self._mails]

    def effects(self, name):
        """How often each thing that should happen once has happened."""
        sent = sum(mail.subject.removeprefix("Re: ") == name for mail in self._sandbox.gmail.sent)
        if name in self._mails:
            return sent, int("morrow-handled" in self._sandbox.gmail.labels(self._mails[name]))
        timers = sum(event["summary"] == f"after-{name}" for event in self._sandbox.calendar.events())
        return sent, timers, int(self._sandbox.calendar.get(self._events[name]).get("location", "").startswith("done"))

    def is_finished(self, name):
        return all(self.effects(name))

    def progress(self, name):
        return self._asked[name], self.effects(name)

    def unfinished(self, names):
        """Their progress, read once: a job that ended between two readings would seem never to move again."""
        seen = {name: self.progress(name) for name in names}
        return {name: (asked, effects) for name, (asked, effects) in seen.items() if not all(effects)}
