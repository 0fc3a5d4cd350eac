"""Obey the owner's control words. They use no model, so they work when it is down or the budget is gone."""

from collections.abc import Callable

from agent.core.pause import Pause
from agent.core.run import Run, stable_key
from agent.core.settings import Settings
from agent.core.wakeups import Enqueue
from agent.messaging.control_words import Control
from agent.messaging.limits import SendLimits
from agent.messaging.notifier import Notifier
from agent.messaging.threads import Threads
from agent.pipeline.approval_words import APPROVAL_WORDS, ApprovalWords
from agent.runs.attempt import Attempt
from agent.runs.stopping import Stopper
from agent.text.strings import escape_markdown


class ControlWords:
    def __init__(
        self,
        pause: Pause,
        approvals: ApprovalWords,
        status: Callable[[], str],
        stopper: Stopper,
        threads: Threads,
        notifier: Notifier,
        limits: SendLimits,
        settings: Settings,
        enqueue: Enqueue,
    ) -> None:
        self._pause = pause
        self._approvals = approvals
        self._status = status
        self._stopper = stopper
        self._threads = threads
        self._notifier = notifier
        self._limits = limits
        self._settings = settings
        self._enqueue = enqueue

    def obey(self, attempt: Attempt) -> str:
        run = attempt.run
        key, control = stable_key(run.keys, "control"), Control.decode(run.title)
        answer = attempt.once(key, "control", control.words, lambda: self._act(control, run))
        # Past the cap it is obeyed but not answered, which is what ends an exchange with a robot.
        if run.thread and self._limits.admit_in_thread(run):
            # Anyone may have written a title.
            has_titles = control.word == "status" or (
                control.word in APPROVAL_WORDS and self._approvals.answer_is_exposed(control)
            )
            exposed = run.grant.exposed or has_titles
            self._notifier.send(key, run.thread.subject, answer, run.thread, exposed)
        return answer

    def _act(self, control: Control, run: Run) -> str:
        translate = self._settings.translate
        if control.word == "pause":
            self._pause.start(None)
            return translate("messaging.paused")
        if control.word == "resume":
            self._pause.end()
            self._enqueue("tick", "")
            return translate("messaging.resumed")
        if control.word == "stop":
            stopped = self._stopper.stop_before(run)
            titles = ", ".join(f"“{'…' if each.outside_title else escape_markdown(each.title)}”" for each in stopped)
            return translate("messengers.stopped" if stopped else "messengers.nothing_to_stop", titles=titles)
        if control.word == "new":
            if run.thread:  # in a chat app this message has begun a thread already
                self._threads.forget_before(run.thread.key, run.due)
            return translate("messengers.new_thread")
        if control.word == "status":
            return self._status()
        return self._approvals.obey(control, run)
