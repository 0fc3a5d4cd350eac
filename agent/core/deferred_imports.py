"""Put off loading the parts of libraries that Morrow does not use. A part that is used after all is loaded then.

The model SDKs import some two thousand types at once, and Google's client a transport and a signer that Morrow
replaces. Together they are a third of a worker's memory, and most of the time that a clone worker takes to start.
"""

import ast
import re
import sys
import threading
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cached_property, partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# Functions that are imported by name, but called only for an error or with tracing on.
_UNCALLED_FUNCTIONS = {
    "anthropic._error_classes": ("make_status_error",),
    "anthropic.lib._tracing._api_call": ("finish_api_call_span", "messages_create_request_attributes"),
    "anthropic.lib._tracing._streaming": ("share_message_snapshot", "withhold_message_snapshot"),
    "anthropic.lib._tracing._utils": ("get",),
}
_UNUSED_MODULES = frozenset(
    (
        *_UNCALLED_FUNCTIONS,
        *("httplib2", "google_auth_httplib2", "google.oauth2.service_account"),
        *("google.auth.transport.mtls", "google.auth.jwt", "google.auth.crypt", "google.auth.iam"),
        *("redis.asyncio", "dns.resolver", "feedparser"),
    )
)
# What a library loads only because it is installed: colours for a console, and support for other frameworks.
_UNWANTED_EXTRAS = {
    "structlog": ("rich", "greenlet"),
    "tenacity": ("tornado",),
    "celery.utils.threads": ("greenlet",),
    "redis": ("opentelemetry",),
}
_hidden: ContextVar[tuple[str, ...]] = ContextVar("hidden", default=())
# Packages that do nothing but pass on names from their modules.
_INDEXES = re.compile(
    r"charset_normalizer|anthropic(\.lib\.(_tracing|streaming))?|(anthropic|openai)\.(types|resources)(\..+)?"
)


def defer_unused_imports() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in _hidden.get():
            raise ModuleNotFoundError(name=name)
        if name not in _UNUSED_MODULES and name not in _UNWANTED_EXTRAS and not _INDEXES.fullmatch(name):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            if name in _UNUSED_MODULES:
                spec.loader = _OnFirstUse(name, spec.origin)
            elif name in _UNWANTED_EXTRAS:
                spec.loader = _WithoutExtras(name, spec.origin)
            elif spec.submodule_search_locations:
                spec.loader = _NameByName(name, spec.origin)
        return spec


class _WithoutExtras(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        before = _hidden.set(_UNWANTED_EXTRAS[self.name])
        try:
            super().exec_module(module)
        finally:
            _hidden.reset(before)


class _OnFirstUse(SourceFileLoader):
    """Unlike importlib's LazyLoader, it is not set off by a second `import`, and threads may share the module."""

    def exec_module(self, module: ModuleType) -> None:
        self._lock, self._begun = threading.RLock(), False
        vars(module)["__getattr__"] = partial(self.load, module)
        for name in _UNCALLED_FUNCTIONS.get(self.name, ()):
            vars(module)[name] = partial(self._call, module, name)

    def _call(self, module: ModuleType, name: str, /, *arguments: object, **keywords: object) -> object:
        function: Any = self.load(module, name)
        return function(*arguments, **keywords)

    def load(self, module: ModuleType, name: str) -> object:
        with self._lock:
            if not self._begun and (not name.startswith("__") or name in ("__all__", "__version__")):
                self._begun = True
                super().exec_module(module)
        if name not in vars(module):
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        return vars(module)[name]


class _NameByName(_OnFirstUse):
    """Imports only the module that a name comes from. A name that comes from none loads the whole package."""

    @cached_property
    def _sources(self) -> dict[str, tuple[str, str]]:
        return {
            each.asname or each.name: ("." * line.level + line.module, each.name)
            for line in ast.parse(self.get_data(self.path)).body
            if isinstance(line, ast.ImportFrom) and line.module
            for each in line.names
        }

    def load(self, module: ModuleType, name: str) -> object:
        if name in self._sources:
            source, original = self._sources[name]
            return vars(module).setdefault(name, getattr(import_module(source, self.name), original))
        if PathFinder.find_spec(f"{self.name}.{name}", module.__path__):
            return import_module(f".{name}", self.name)
        return super().load(module, name)
