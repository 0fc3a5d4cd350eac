"""Which URLs the owner gave a run, and which have come out of a run that had read their inbox.

The second kind is remembered for every run, since a note, a memory or a thread can carry a URL to a later one.
"""

from collections.abc import Collection
from datetime import timedelta

from agent.agenda.markers import provenance_of
from agent.core.run import Run, stable_key
from agent.policy.exposure import spellings_of_urls, urls_in
from agent.runs.attempt import Attempt
from agent.store.flags import Flags

_FROM_INBOX_KEPT = timedelta(days=400)


class UrlOrigins:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags

    def note_opening(self, attempt: Attempt, owners_text: str) -> None:
        """A task also has the URLs of its own event, if no exposed run wrote it, and those given to its parent."""
        texts, inherited = [owners_text], set()
        if (task := attempt.task) and not task.grant.exposed:
            texts += [task.title, task.sanitised.text]
        if task and task.grant.exposed and (provenance := provenance_of(task.event)):
            inherited = self._given(provenance.parent)
        self._add(attempt.run, inherited | set(map(_hashed, spellings_of_urls(texts))))

    def note_given(self, run: Run, urls: Collection[str]) -> None:
        self._add(run, set(map(_hashed, urls)))

    def note_written(self, run: Run, written: object) -> None:
        if run.grant.read_inbox:
            for url in self.not_given(run, urls_in(written)):
                self._flags.set(f"inbox-url:{_hashed(url)}", keep=_FROM_INBOX_KEPT)

    def not_given(self, run: Run, urls: Collection[str]) -> list[str]:
        given = self._given(run.id) if urls else set()
        return [url for url in urls if _hashed(url) not in given]

    def came_from_inbox(self, urls: Collection[str]) -> bool:
        return any(self._flags.get(f"inbox-url:{_hashed(url)}") for url in urls_in(list(urls)))

    def _given(self, run_id: str) -> set[str]:
        return set(self._flags.value(f"given-urls:{run_id}").split())

    def _add(self, run: Run, hashes: set[str]) -> None:
        if hashes and not hashes <= (given := self._given(run.id)):
            self._flags.set(f"given-urls:{run.id}", " ".join(given | hashes))


def _hashed(url: str) -> str:
    return stable_key(url.rstrip("/"))
