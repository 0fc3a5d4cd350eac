"""Embeddings from an OpenAI-compatible endpoint. It is one small request, so no SDK is loaded for it."""

import math
from collections.abc import Callable, Sequence

import requests

from agent.core.errors import InputError, Outage
from agent.core.settings.providers import ModelChoice
from agent.text.strings import encodable, one_line

_SECONDS = 10  # a run waits for this before its first request
_LONGEST_TEXT = 2000


class ProviderEmbeddings:
    def __init__(self, model: ModelChoice, redact: Callable[[str], str]) -> None:
        self.id = model.full_name
        self._model = model
        self._redact = redact

    def encode_all(self, texts: Sequence[str]) -> list[list[float]]:
        """Raises Outage for what may pass, and InputError for what the owner must mend."""
        provider = self._model.provider
        if provider.lacks_key:
            raise InputError(f"memory.embedder needs {provider.key_setting}, which is not set")
        inputs = [encodable(self._redact(text))[:_LONGEST_TEXT] for text in texts]
        try:
            response = requests.post(
                f"{provider.base_url.rstrip('/')}/embeddings",
                json={"model": self._model.id, "input": inputs, "encoding_format": "float"},
                headers={"Authorization": f"Bearer {provider.api_key or 'none'}"},
                timeout=_SECONDS,
                allow_redirects=False,
            )
        except requests.RequestException:
            raise Outage(provider.label, "it gave no embeddings in time") from None
        if response.status_code in (408, 429, 500, 502, 503, 504, 529):
            raise Outage(provider.label, f"it answered {response.status_code} for embeddings")
        if response.status_code != 200:
            detail = one_line(self._redact(response.text), 200)
            raise InputError(f"{provider.label} refused memory.embedder ({response.status_code}): {detail}")
        return self._vectors(response, len(texts))

    def _vectors(self, response: requests.Response, count: int) -> list[list[float]]:
        try:
            # Gemini leaves out an index of 0.
            items = sorted(response.json()["data"], key=lambda item: item.get("index") or 0)
            vectors = [[float(value) for value in item["embedding"]] for item in items]
            if len(vectors) == count and all(0 < math.hypot(*vector) < math.inf for vector in vectors):
                return vectors
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise InputError(f"{self._model.provider.label} gave no usable embeddings for {self._model.id}")
