"""Speech to text, by an OpenAI-compatible `/audio/transcriptions`."""

import requests

from agent.core.channel import Attachment
from agent.core.errors import InputError, Outage
from agent.core.settings import Settings
from agent.text.catalog import reason
from agent.text.strings import encodable, shorten

LONGEST_TRANSCRIPT = 25_000
_SERVICE = "Transcription"
# An endpoint tells a recording's format from the end of its name.
_SUFFIXES = {"audio/mp4": "m4a", "audio/x-m4a": "m4a", "audio/mpeg": "mp3", "audio/wav": "wav", "audio/webm": "webm"}


def transcribe(settings: Settings, recording: Attachment) -> str:
    voice, model = settings.voice, settings.resolve_model(settings.voice.model)
    content_type = recording.content_type.partition(";")[0].strip()
    content_type = content_type if content_type in _SUFFIXES else "audio/ogg"
    try:
        response = requests.post(
            f"{model.provider.base_url.rstrip('/')}/audio/transcriptions",
            headers={"Authorization": f"Bearer {model.provider.api_key}"} if model.provider.api_key else {},
            data={"model": model.id} | ({"language": voice.language} if voice.language else {}),
            files={"file": (f"voice.{_SUFFIXES.get(content_type, 'ogg')}", recording.content, content_type)},
            timeout=voice.timeout_seconds,
            allow_redirects=False,
        )
    except requests.RequestException as error:
        raise Outage(_SERVICE, f"no answer ({type(error).__name__})") from None
    if response.status_code == 429 or response.status_code >= 500:
        raise Outage(_SERVICE, f"answered {response.status_code}")
    try:
        return shorten(encodable(response.json()["text"]).strip(), LONGEST_TRANSCRIPT)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            reason("messengers.transcriber_refused", model=model.name, status=response.status_code)
        ) from None
