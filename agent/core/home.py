"""Find the home and read its settings: the environment first, then `.env`, then `morrow.toml`."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any, get_args

from dotenv import dotenv_values
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource

from agent.core.errors import Mistake
from agent.core.files import read_text
from agent.core.settings import Settings

_LARGEST_FILE = 256 * 1024
_DERIVED = ("home", "api_key")


def find_home() -> Path:
    return Path(os.environ.get("MORROW_HOME") or "~/.morrow").expanduser().absolute()


def read_environment(home: Path) -> dict[str, str]:
    """The process's environment over the home's `.env`."""
    file = home / ".env"
    saved: Mapping[str, str | None] = {}
    if file.exists():
        saved = dotenv_values(stream=StringIO(read_text(file, _LARGEST_FILE)), interpolate=False)
    return {name: value for name, value in (*saved.items(), *os.environ.items()) if value}


def load_settings(home: Path | None = None) -> Settings:
    home = home or find_home()
    file = home / "morrow.toml"
    environment = read_environment(home)
    overrides = {name: value for name, value in environment.items() if name.startswith("MORROW_") and "__" in name}
    if not file.exists() and "MORROW_OWNER__EMAILS" not in overrides:
        raise Mistake(f"There is no {file}. Run `morrow init`, or set MORROW_HOME to your home.")
    try:
        written = tomllib.loads(read_text(file, _LARGEST_FILE)) if file.exists() else {}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Mistake(f"{file} is not valid TOML: {error}") from None
    if derived := [key for key in _DERIVED if key in written]:
        raise Mistake(f"{file}: {derived[0]} is not a setting. Use MORROW_HOME and ANTHROPIC_API_KEY.")
    values = _merged(_merged({"owner": {}, "google": {}}, written), _nested(overrides))
    try:
        return Settings(**values | {"home": home, "api_key": environment.get("ANTHROPIC_API_KEY", "")})
    except ValidationError as error:
        raise Mistake("\n".join(_explain(each, file, overrides) for each in error.errors())) from None


class _Sections(BaseSettings):
    morrow: dict[str, Any] = {}


class _TextSource(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: Any, value: Any) -> Any:
        return value  # a token such as 1e5 is text, not JSON


def _nested(overrides: Mapping[str, str]) -> dict[str, Any]:
    """MORROW_LOOP__LATE=2h as {"loop": {"late": "2h"}}. Unknown sections are kept, so that they can be named."""
    source = _TextSource(_Sections, env_nested_delimiter="__")
    source.env_vars = {name.lower().replace("morrow_", "morrow__", 1): value for name, value in overrides.items()}
    return dict(source().get("morrow", {}))


def _merged(base: dict[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = {key for key in over if isinstance(base.get(key), dict) and isinstance(over[key], dict)}
    return {**base, **over, **{key: _merged(base[key], over[key]) for key in both}}


def _explain(error: ErrorDetails, file: Path, overrides: Mapping[str, str]) -> str:
    """Name the place and the key. A value is echoed only by checks that know it is no secret."""
    path = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    variable = "MORROW_" + "__".join(path).upper()
    place = next((name for name in overrides if path and f"{name}__".startswith(f"{variable}__")), str(file))
    key = ".".join(path)
    if error["type"] == "extra_forbidden":
        return f"{place}: {key} is not a setting. Did you mean {_nearest(path)}?"
    if error["type"] == "missing":
        return f"{place}: {key} must be set."
    return f"{place}: {key or 'settings'}: {error['msg'].removeprefix('Value error, ')}"


def setting_names(model: type[BaseModel] = Settings, prefix: str = "") -> list[str]:
    """Every dotted key, with NAME where the owner chooses the word."""
    names = []
    for name, field in model.model_fields.items():
        kind, inner = field.annotation, get_args(field.annotation)[-1:]
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            names += setting_names(kind, f"{prefix}{name}.")
        elif inner and isinstance(inner[0], type) and issubclass(inner[0], BaseModel):
            names += setting_names(inner[0], f"{prefix}{name}.NAME.")
        elif prefix or name not in _DERIVED:
            names.append(prefix + name)
    return names


def _nearest(path: list[str]) -> str:
    keys = setting_names()
    misplaced = [key for key in keys if key.endswith(f".{path[-1]}")]
    sections = [] if len(path) > 1 else [key.split(".")[0] for key in keys]
    return difflib.get_close_matches(".".join(path), misplaced or keys + sections, n=1, cutoff=0)[0]
