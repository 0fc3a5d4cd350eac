"""A voice note is transcribed by its run, so the pipeline waits for no model and a pause costs nothing."""

from collections.abc import Callable

from agent.core.channel import Attachment
from agent.core.errors import InputError, Outage
from agent.core.run import Run
from agent.messaging.threads import Threads
from agent.text.catalog import reason

_MOST_SETBACKS = 2  # after these the owner is better off typing it


class VoiceNotes:
    def __init__(
        self, transcribe: Callable[[Attachment], str], keep: Callable[[Run, str], None], threads: Threads
    ) -> None:
        self._transcribe = transcribe
        self._keep = keep
        self._threads = threads

    def transcribe(self, run: Run, recording: Attachment) -> None:
        """From then on the channel gives the message with its transcript."""
        try:
            transcript = self._transcribe(recording)
        except Outage as outage:
            if run.setbacks < _MOST_SETBACKS:
                raise
            raise InputError(reason("messengers.not_transcribed", why=str(outage))) from None
        if not transcript:
            raise InputError(reason("messengers.no_speech"))
        if run.thread:
            self._threads.fill_in(run.thread.key, run.message_id, transcript)
        self._keep(run, transcript)
