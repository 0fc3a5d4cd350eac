"""Sign Morrow's grants, on calendars that do not record who wrote an event.

The keys are kept twice. The home's copy outlives a wiped Redis, and Redis's copy reaches workers with another home.
Each fills in the other, so two workers that make a key at once simply end up with two.
"""

import hmac
import secrets
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from agent.core.errors import InputError
from agent.core.files import read_text, write_text
from agent.core.log import log
from agent.store.connection import Store

KEY_FILE = "calendar-keys.json"
_IN_REDIS = "calendar-keys"


class _KeyFile(BaseModel):
    format: Literal[1] = 1
    keys: list[str]


class Signer:
    def __init__(self, home: Path, store: Store) -> None:
        self._path = home / KEY_FILE
        self._store = store
        self._keys: set[str] = set()

    def sign(self, message: str) -> str:
        if not self.share_keys():
            self._store.call("SADD", _IN_REDIS, secrets.token_hex(32))
            self.share_keys()
        return _signature(min(self._keys), message)

    def is_valid(self, message: str, signature: str) -> bool:
        """Raises Outage when only Redis could tell, and it is down."""

        def signed_by(keys: set[str]) -> bool:
            return any(hmac.compare_digest(_signature(key, message).encode(), signature.encode()) for key in keys)

        self._keys = self._keys or self._saved()
        return signed_by(self._keys) or signed_by(self.share_keys())

    def share_keys(self) -> set[str]:
        """Bring both copies up to date."""
        saved, shared = self._saved(), set(self._store.call("SMEMBERS", _IN_REDIS))
        self._keys = keys = self._keys | saved | shared
        if keys - shared:
            self._store.call("SADD", _IN_REDIS, *keys)
        if keys - saved:
            write_text(self._path, _KeyFile(keys=sorted(keys)).model_dump_json(indent=2))
        return keys

    def _saved(self) -> set[str]:
        if not self._path.exists():
            return set()
        try:
            return set(_KeyFile.model_validate_json(read_text(self._path, 65536)).keys)
        except (InputError, ValidationError):
            # The owner hears of it only if Redis has lost them too: each task that loses its grant is then named.
            log.warning("the signing keys cannot be read from the home, so those in Redis are used", file=KEY_FILE)
            return set()


def _signature(key: str, message: str) -> str:
    return hmac.new(key.encode(), message.encode(), "sha256").hexdigest()
