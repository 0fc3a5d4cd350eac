"""Bad news always reaches the owner: under the message that it answers, or with the rest in the digest."""

from agent.core.run import Run, stable_key
from agent.core.settings import Settings
from agent.messaging.limits import SendLimits
from agent.messaging.notifier import Notifier
from agent.store.notices import Notices
from agent.text.catalog import reason
from agent.text.strings import escape_markdown


class Reporter:
    def __init__(self, notifier: Notifier, notices: Notices, limits: SendLimits, settings: Settings) -> None:
        self._notifier = notifier
        self._notices = notices
        self._limits = limits
        self._settings = settings

    def report(self, run: Run) -> None:
        """Safe to repeat."""
        key = stable_key(run.id, "outcome")
        if not _is_bad_news(run) or self._notifier.has_queued(key):
            return
        text, exposed = self._describe(run), run.grant.exposed
        thread = run.thread if run.grant.origin == "owner" and run.outcome != "missed" else None
        if thread and self._limits.admit_in_thread(run) and self._limits.admit_today(key, thread):
            self._notifier.send(key, thread.subject, text, thread, exposed, can_wait=not run.may_interrupt)
        else:
            self._notices.tell(key, text, exposed=exposed or run.outside_title)

    def _describe(self, run: Run) -> str:
        translate = self._settings.translate
        return translate(
            "messaging.outcome",
            title=escape_markdown(run.title),
            when=self._settings.format_time(run.due),
            outcome=reason(f"messaging.outcome_{run.outcome}"),
            why=escape_markdown(translate(run.error_reason)) if run.error_reason else "",
        )


def _is_bad_news(run: Run) -> bool:
    if run.quiet or run.trigger == "preview":
        return False
    # A skipped task is its condition working. A skipped timer is a promise that was not kept.
    is_broken_promise = run.outcome == "skipped" and run.trigger in ("timer", "follow-up")
    return is_broken_promise or run.outcome in ("failed", "missed", "refused")
