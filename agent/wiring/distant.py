"""The parts of a clone worker on another host. What lives in the home stays on the main host, and is called there."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from agent.channels.messenger.channel import MessengerChannel
from agent.core.channel import Channel
from agent.core.clock import Clock
from agent.core.pause import Pause
from agent.core.run import Run
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.settings.asked import Asked
from agent.core.state import State, StateFile
from agent.core.wakeups import Enqueue
from agent.store import codec
from agent.store.calls import HomeCalls
from agent.store.mcp_tokens import McpTokens
from agent.store.messages import MessageStore
from agent.wiring import Services
from agent.wiring.shared_home import HOME_PARTS
from agent.workspace.folders import Workspace, Workspaces

if TYPE_CHECKING:
    from agent.workspace.code import Language


class MainHost:
    def __init__(self, settings: Settings) -> None:
        self._calls = HomeCalls(settings.redis_url)

    def call(self, part: str, which: Sequence[object], name: str, /, *arguments: object, **options: object) -> Any:
        return self.call_until(None, part, which, name, arguments, options)

    def call_until(self, cancel: threading.Event | None, *request: object) -> Any:
        result, error = codec.decode(self._calls.call(codec.encode(request), cancel))
        if error:
            raise error
        return result


class MainClock:
    """The main host's time, which every lease and deadline is judged by. This host only counts seconds."""

    def __init__(self, host: MainHost) -> None:
        self._host = host
        self._origin = datetime.min.replace(tzinfo=UTC)

    def set(self) -> None:
        """It runs behind by as long as the answer took, so a lease of this host's can only end early."""
        self._origin = self._host.call("home", (), "now") - timedelta(seconds=time.monotonic())

    def __call__(self) -> datetime:
        return self._origin + timedelta(seconds=time.monotonic())


class DistantPart:
    """Has the methods and properties of `kind`, and none of its other attributes: a path there means nothing here."""

    def __init__(self, host: MainHost, kind: type, part: str, *which: object) -> None:
        self._host, self._kind, self._part, self._which = host, kind, part, which

    def __getattr__(self, name: str) -> Any:
        call = partial(self._host.call, self._part, self._which, name)
        return call() if isinstance(getattr(self._kind, name), property) else call


class DistantMcpTokens(DistantPart):
    """The redactor cannot read the main host's file, so it is shown each token that passes."""

    def __init__(self, host: MainHost, redact: Redactor) -> None:
        super().__init__(host, McpTokens, "mcp_tokens")
        self._redact = redact
        self._learning = threading.Lock()  # each server's sign-in is read in a thread

    def get(self, server: str, key: str) -> str | None:
        value: str | None = self._host.call(self._part, (), "get", server, key)
        self._learn(value)
        return value

    def compare_and_set(self, server: str, key: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        self._learn(value)
        return bool(self._host.call(self._part, (), "compare_and_set", server, key, expected, value, ttl))

    def _learn(self, value: str | None) -> None:
        if value:
            with self._learning:
                self._redact.learn_mcp_entry(value)


class DistantState(StateFile):
    def __init__(self, host: MainHost, home: Path) -> None:
        super().__init__(home)
        self._last: State | None = None
        self._host = host

    def asked(self) -> Asked:
        """As of the last reading, which every attempt begins with."""
        return (self._last or self.read()).asked

    def read(self) -> State:
        self._last = cast(State, self._host.call("home", (), "read_state"))
        return self._last

    @contextmanager
    def edit(self) -> Iterator[State]:
        """With no lock across the block, so only the fields that it changes are saved."""
        before = self.read()
        yield (state := before.model_copy(deep=True))
        changes = {name: value for name, value in state if value != getattr(before, name)}
        self._host.call("home", (), "change_state", changes)
        self._last = state


class DistantWorkspaces:
    def __init__(self, host: MainHost) -> None:
        self._host = host

    def of(self, run: Run) -> DistantPart:
        workspace = DistantPart(self._host, Workspace, "workspace", run)
        vars(workspace)["run"] = run
        return workspace


class DistantServices(Services):
    def __init__(self, settings: Settings, enqueue: Enqueue, clock: Clock | None = None) -> None:
        self._host = host = MainHost(settings)
        self.main_clock = MainClock(host)
        super().__init__(settings, enqueue, clock or self.main_clock)
        self.state = DistantState(host, settings.home)
        self.pause = Pause(self.state, self.clock)
        self.workspaces = cast(Workspaces, DistantWorkspaces(host))
        own = Services(settings)  # building a part touches no file
        for name in HOME_PARTS:
            setattr(self, name, DistantPart(host, type(getattr(own, name)), name))
        self.mcp_tokens = cast(McpTokens, DistantMcpTokens(host, self.redact))
        vars(self.code_runner).update(limits=own.code_runner.limits, run=self._run_code)

    def _has_tasks_to_move(self) -> bool:
        """Any here are a stale copy of the main host's."""
        return False

    def message_store(self, channel: str) -> MessageStore:
        return cast(MessageStore, DistantPart(self._host, MessageStore, "messages", channel))

    def _open_messenger(self, name: str) -> Channel:
        return cast(Channel, DistantPart(self._host, MessengerChannel, "channel", name))

    def _run_code(
        self, workspace: Any, code: str, language: Language, readable: Sequence[Path], cancel: threading.Event
    ) -> Any:
        """Code runs beside its workspace."""
        return self._host.call_until(cancel, "home", (), "run_code", (workspace.run, code, language, readable), {})
