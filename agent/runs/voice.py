"""A voice note is transcribed by its run, so the pipeline waits for no model and a pause costs nothing."""

from collections.abc import Callable
from dataclasses import replace

from agent.core.channel import Attachment, IncomingMessage
from agent.core.errors import InputError, Outage
from agent.core.run import Run, stable_key
from agent.core.settings import Settings
from agent.messaging.notifier import Notifier
from agent.messaging.threads import Threads
from agent.runs.interrupts import Ended
from agent.text.catalog import reason

_MOST_SETBACKS = 2  # after these the owner is better off typing it


class VoiceNotes:
    def __init__(
        self,
        transcribe: Callable[[Attachment], str],
        keep: Callable[[Run, str], None],
        take_as_answer: Callable[[IncomingMessage], bool],
        threads: Threads,
        notifier: Notifier,
        settings: Settings,
    ) -> None:
        self._transcribe = transcribe
        self._keep = keep
        self._take_as_answer = take_as_answer
        self._threads = threads
        self._notifier = notifier
        self._settings = settings

    def transcribe(self, run: Run, message: IncomingMessage, recording: Attachment) -> None:
        """From then on the channel gives the message with its transcript. Raises Ended if it answers a question."""
        transcript = self._hear(run, recording)
        self._threads.fill_in(message.thread.key, message.id, transcript)
        # Before it is kept: after a crash this is asked again only while the message has no transcript.
        is_answer = self._take_as_answer(replace(message, text=transcript))
        self._keep(run, transcript)
        if is_answer:
            taken = self._settings.translate("waits.taken")
            self._notifier.send(stable_key(run.keys, "heard"), "", taken, message.thread)  # it shows what was heard
            raise Ended("done", taken)

    def _hear(self, run: Run, recording: Attachment) -> str:
        try:
            transcript = self._transcribe(recording)
        except Outage as outage:
            if run.setbacks < _MOST_SETBACKS:
                raise
            raise InputError(reason("messengers.not_transcribed", why=str(outage))) from None
        if not transcript:
            raise InputError(reason("messengers.no_speech"))
        return transcript
