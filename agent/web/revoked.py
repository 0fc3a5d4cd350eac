"""Logins that were ended and links that were used.

Each is an empty file in the home, so logging out needs no Redis, and of two uses of a link only one can create it.
"""

import time
from datetime import timedelta
from pathlib import Path

from agent.core.run import stable_key

LOGIN_LASTS = timedelta(days=30)


class Revoked:
    def __init__(self, home: Path) -> None:
        self._folder = home / "ended-logins"

    def __contains__(self, secret: object) -> bool:
        return (self._folder / stable_key(secret)).exists()

    def add(self, secret: str) -> bool:
        """False if it was revoked already."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        for file in self._folder.iterdir():
            if time.time() - file.stat().st_mtime > LOGIN_LASTS.total_seconds():  # what it ended has expired by now
                file.unlink(missing_ok=True)
        try:
            (self._folder / stable_key(secret)).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True
