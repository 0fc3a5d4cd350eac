"""Morrow's own values as JSON, for calls between hosts. Unlike pickle, reading one can only build plain data."""

import base64
import builtins
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import BaseModel

_OUR_MODULE = re.compile(r"agent(\.[a-z][a-z0-9_]*)+")
# How to write each kind and how to read it. A datetime is also a date, so it comes first.
_SIMPLE: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    bytes: (lambda value: base64.b64encode(value).decode(), base64.b64decode),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (timedelta.total_seconds, lambda seconds: timedelta(seconds=seconds)),
    Decimal: (str, Decimal),
    Path: (str, Path),
}
_COLLECTIONS = (list, tuple, set, frozenset)
_READERS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: read for kind, (_, read) in _SIMPLE.items()},
    **{kind.__name__: kind for kind in (*_COLLECTIONS, dict)},
}


def encode(value: object) -> str:
    """Raises TypeError for what is not plain data."""
    return json.dumps(_written(value))


def decode(text: str) -> Any:
    """Raises ValueError for what `encode` could not have written."""
    try:
        return json.loads(text, object_hook=_read)
    except (TypeError, LookupError, AttributeError, ImportError, ArithmeticError, RecursionError) as error:
        raise ValueError(type(error).__name__) from None


def _written(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if (attributes := _attributes(value)) is not None:
        kind = next(each for each in type(value).__mro__ if _is_ours(each.__module__) or each.__module__ == "builtins")
        return {"kind": f"{kind.__module__}:{kind.__name__}", "value": _written(attributes)}
    if isinstance(value, Mapping):
        return {"kind": "dict", "value": [[_written(key), _written(each)] for key, each in value.items()]}
    for kind in _COLLECTIONS:
        if isinstance(value, kind):
            return {"kind": kind.__name__, "value": [_written(each) for each in value]}
    for kind, (write, _) in _SIMPLE.items():
        if isinstance(value, kind):
            return {"kind": kind.__name__, "value": write(value)}
    raise TypeError(f"a {type(value).__name__} cannot be sent to another host")


def _attributes(value: Any) -> dict[str, Any] | None:
    is_ours = _is_ours(type(value).__module__)
    if isinstance(value, Exception):  # another library's may hold anything, and quote a mail
        return {"args": value.args, **vars(value)} if is_ours else {}
    if is_ours and isinstance(value, BaseModel):
        return dict(vars(value))
    if is_ours and is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    return value._asdict() if is_ours and hasattr(value, "_asdict") else None


def _read(written: dict[str, Any]) -> Any:
    name, value = written["kind"], written["value"]
    if name in _READERS:
        return _READERS[name](value)
    module, _, name = name.partition(":")
    kind: Any = getattr(import_module(module) if _is_ours(module) else builtins, name)
    if issubclass(kind, Exception):
        error = kind.__new__(kind)
        error.args = value.pop("args", ())
        vars(error).update(value)
        return error
    if _is_ours(kind.__module__) and issubclass(kind, BaseModel):
        return kind.model_construct(**value)
    if _is_ours(kind.__module__) and (is_dataclass(kind) or issubclass(kind, tuple)):
        return kind(**value)
    raise ValueError(f"{name} is not plain data")


def _is_ours(module: str) -> bool:
    return _OUR_MODULE.fullmatch(module) is not None
