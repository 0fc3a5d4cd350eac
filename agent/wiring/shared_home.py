"""The main host's side of sharing the home: what a clone worker on another host may call, and its answers."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import describe, log
from agent.core.run import Run
from agent.store import codec
from agent.store.calls import within_limit
from agent.wiring.clones import CloneParts

if TYPE_CHECKING:
    from agent.workspace.code import CodeResult, Language

# The parts that keep files in the home. A new one that clones use belongs here.
HOME_PARTS = (
    *("memory", "vault", "vault_files", "records", "skills", "files"),
    *("hook_calls", "mcp_tokens"),
    *("built_in_calendar", "code_runner", "continuity", "position"),
)


class SharedHome:
    """Calls that cannot go straight to a part."""

    def __init__(self, parts: CloneParts, cancel: threading.Event) -> None:
        self._parts = parts
        self._cancel = cancel
        self.now = parts.clock
        self.read_state = parts.state.read

    def change_state(self, changes: dict[str, object]) -> None:
        with self._parts.state.edit() as state:
            for name, value in changes.items():
                setattr(state, name, value)

    def run_code(self, run: Run, code: str, language: Language, skills: Sequence[Path]) -> CodeResult:
        parts = self._parts
        known = {parts.skills.folder_of(skill.name) for skill in parts.skills.offered()}
        readable = [folder for folder in skills if folder in known]
        return parts.code_runner.run(parts.workspaces.of(run), code, language, readable, self._cancel)


class HomeServer:
    def __init__(self, new_parts: Callable[[], CloneParts]) -> None:
        self._new_parts = new_parts
        self._thread = threading.local()  # a channel's connection serves one thread

    def answer(self, request: str, cancel: threading.Event) -> str:
        try:
            part, which, name, arguments, options = codec.decode(request)
            if name.startswith("_") or (part, name) == ("code_runner", "run"):
                raise LookupError(name)
            found = getattr(self._openers(cancel)[part](*which), name)
            return within_limit(codec.encode((found(*arguments, **options) if callable(found) else found, None)))
        except Exception as error:
            if not isinstance(error, InputError | Outage | Rejected):
                log.warning("a call from another host failed", error=describe(error))
            return codec.encode((None, error))

    def _openers(self, cancel: threading.Event) -> dict[str, Callable[..., Any]]:
        if not hasattr(self._thread, "parts"):
            self._thread.parts = self._new_parts()
        parts: CloneParts = self._thread.parts
        return {
            **{name: partial(attrgetter(name), parts) for name in HOME_PARTS},
            "home": partial(SharedHome, parts, cancel),
            "messages": parts.message_store,
            "channel": lambda name: parts.channels[name],
            "workspace": lambda run: parts.workspaces.of(run),
        }
