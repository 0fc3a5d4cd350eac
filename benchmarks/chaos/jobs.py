"""The work that is under way when a fault strikes, and what the servers have seen of it."""

import itertools
import re
import time
from collections import Counter

from agent.sandbox import call, calls

_IN_DOUBT = "may not have been sent"


class Jobs:
    def __init__(self, servers):
        self._servers = servers
        self._sandbox = servers.sandbox
        self._wording = itertools.count()  # never the same twice, so a step thought through again would show
        self._events, self._mails = {}, {}
        self._asked, self._parsed = Counter(), []
        self._sandbox.claude.script = self._model

    def _model(self, request):
        name = re.search(r"(task|mail)-\d+", request.prompt)[0]
        self._asked[name] += 1
        time.sleep(0.05)
        if request.turn:
            return "Finished."
        words = f"Wording {next(self._wording)} of {name}."
        if name.startswith("mail"):
            return call("reply", body=words)
        return calls(
            ("schedule_task", {"title": f"after-{name}", "start": "2099-01-05T09:00", "description": words}),
            ("send_mail", {"to": [self._sandbox.owner], "subject": name, "body": words}),
        )

    def add(self, number):
        task, mail = f"task-{number}", f"mail-{number}"
        self._events[task] = self._servers.add_task(task)
        self._mails[mail] = self._servers.mail.deliver("A question.", subject=mail)
        return task, mail

    def names(self):
        return [*self._events, *self._mails]

    def is_in_doubt(self, name):
        """SMTP cannot say whether its mail went, and the owner was told so, with the text."""
        return any(_IN_DOUBT in text and f" of {name}." in text for _, text in self._sent())

    def effects(self, name):
        """How often each thing that should happen once has happened. A mail in doubt counts as sent."""
        sent = sum(subject == name and _IN_DOUBT not in text for subject, text in self._sent())
        sent = sent or int(self.is_in_doubt(name))
        if name in self._mails:
            return sent, int(self._servers.is_handled(self._mails[name]))
        timers = self._servers.count_events(f"after-{name}")
        return sent, timers, int(self._servers.stamp(self._events[name]).startswith("done"))

    def _sent(self):
        """Each mail is parsed once, since this is asked many times a second."""
        new = self._servers.mail.sent[len(self._parsed) :]
        self._parsed += [(mail.subject.removeprefix("Re: "), mail.text) for mail in new]
        return self._parsed

    def is_finished(self, name):
        return all(self.effects(name))

    def progress(self, name):
        return self._asked[name], self.effects(name)

    def unfinished(self, names):
        """Their progress, read once: a job that ended between two readings would seem never to move again."""
        seen = {name: self.progress(name) for name in names}
        return {name: (asked, effects) for name, (asked, effects) in seen.items() if not all(effects)}
