"""Find the home and read its settings: the environment first, then `.env`, then `morrow.toml`."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any, get_args

from dotenv.parser import parse_stream
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agent.core.errors import InputError
from agent.core.files import read_text
from agent.core.settings import Settings
from agent.core.settings.providers import KEY_VARIABLES

LARGEST_FILE = 256 * 1024
_MAX_DEPTH = 8
_DERIVED = ("home", "provider_keys")
_CURLY = "“”‘’＂"
# Common TOML mistakes, and the advice for each. The line is never quoted, as it may hold a secret.
_TOML_MISTAKES = (
    (r"\x00", "The file is not UTF-8 text; save it again as UTF-8."),
    (rf"^[^\"'#]*[{_CURLY}]|[{_CURLY}]\W{{0,4}}$", 'Replace the curly quotes with straight ones: "like this".'),
    (r"^[^\"'#]*[＝，【】［］\u3000\u00a0]|[\"'][，】］]", "Use the plain = , [ ] and space, not the wide ones."),
    (r"\\", "Inside double quotes a backslash is special. Put a Windows path in single quotes: 'C:\\notes'."),
    (r"=\s{0,8}(True|False|TRUE|FALSE|yes|no)\s{0,8}(#|$)", "Write true or false, in lower case."),
    (r"^\s*[\w.]+\s*[:：]", "Write key = value, with an equals sign."),
    (r"^[^\"'#=]*=[^\"']*$", 'Put text and times in double quotes, as in at = "9:00".'),
)


def find_home() -> Path:
    """MORROW_NEW_HOME is a folder that Compose mounts. It is the home unless only MORROW_HOME has been set up."""
    home = Path(os.environ.get("MORROW_HOME") or "~/.morrow").expanduser().absolute()
    if os.path.isdir(new := os.environ.get("MORROW_NEW_HOME", "")):
        stays = os.path.exists(home / "state.json") or os.path.exists(home / "morrow.toml")
        return home if stays and not os.path.exists(Path(new, "morrow.toml")) else Path(new)
    return home


def read_saved_variables(home: Path) -> dict[str, str]:
    """What the home's `.env` sets."""
    file, saved = home / ".env", {}
    for line in parse_stream(StringIO(read_text(file, LARGEST_FILE) if os.path.lexists(file) else "")):
        text = line.original.string
        number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
        if "\0" in text:
            raise InputError(f"{file} is not UTF-8 text; save it again as UTF-8")
        if line.error or (line.key and line.value is None):
            raise InputError(f"{file}, line {number}: write NAME=value, and close any quotes.")
        if line.key and line.value:
            if line.value[0] in _CURLY:
                raise InputError(f"{file}, line {number}: take away the curly quotes, or use straight ones.")
            saved[line.key if line.key.startswith("MORROW_MCP__") else line.key.upper()] = line.value
    return saved


def read_environment(home: Path) -> dict[str, str]:
    """The process's environment over the home's `.env`."""
    return read_saved_variables(home) | {name: value for name, value in os.environ.items() if value}


def read_written(file: Path) -> dict[str, Any]:
    """A morrow.toml, parsed but not validated."""
    text = read_text(file, LARGEST_FILE)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{file} is nested too deeply.") from None
    except ValueError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = (text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2])[:1000]
        if str(error).startswith("Cannot"):
            advice = "A section or a key may appear only once."
        else:
            advice = next((advice for pattern, advice in _TOML_MISTAKES if re.search(pattern, line)), "")
        raise InputError(f"{file} is not valid TOML: {error}. {advice}".strip()) from None


def has_settings(home: Path) -> bool:
    """A home may be set up by variables alone."""
    names = read_environment(home).keys()
    return (home / "morrow.toml").exists() or not names.isdisjoint(("MORROW_OWNER__EMAILS", "MORROW_MODEL__DEEP"))


def load_settings(home: Path | None = None) -> Settings:
    home = home or find_home()
    file = home / "morrow.toml"
    if os.path.exists(home) and not os.access(home, os.X_OK):
        raise InputError(f"{home} is not a folder that you may open. Run Morrow as its owner, or set MORROW_HOME.")
    if not has_settings(home):
        raise InputError(f"There is no {file}. Run `morrow init`, or set MORROW_HOME to your home.")
    return settings_from(home, read_written(file) if file.exists() else {}, read_environment(home))


def settings_from(home: Path, written: Mapping[str, Any], environment: Mapping[str, str]) -> Settings:
    file = home / "morrow.toml"
    overrides = {name: value for name, value in environment.items() if name.startswith("MORROW_") and "__" in name}
    values = _merged({"owner": {}}, _lower_keys(written, str(file)))
    for name, value in overrides.items():
        values = _merged(values, _lower_keys(_nested(name, value), name))
    if derived := [key for key in _DERIVED if key in values]:
        raise InputError(f"{file}: {derived[0]} is not a setting. Use MORROW_HOME and ANTHROPIC_API_KEY.")
    keys = {name: environment[name].strip() for name in KEY_VARIABLES if name in environment}
    try:
        return Settings(**values | {"home": home, "provider_keys": keys})
    except ValidationError as error:
        raise InputError("\n".join(_explain(each, file, overrides) for each in error.errors()[:20])) from None


def _nested(name: str, value: str) -> dict[str, Any]:
    """MORROW_LOOP__LATE=2h as {"LOOP": {"LATE": "2h"}}. Unknown sections are kept, so that they can be named."""
    # The name of a server's variable or header is the rest, whatever it holds. A shell allows no hyphen in it.
    if own := re.fullmatch(r"MORROW_MCP__(.+?)__(ENV|HEADERS)__(.+)", name, re.IGNORECASE):
        key = own[3] if own[2].upper() == "ENV" else own[3].replace("_", "-")
        return {"mcp": {own[1]: {own[2]: {key: value}}}}
    *sections, key = name.removeprefix("MORROW_").split("__")
    result: dict[str, Any] = {key: value}
    for section in reversed(sections):
        result = {section: result}
    return result


def _lower_keys(value: Any, place: str, path: tuple[str, ...] = ()) -> Any:
    """Keys in lower case, but for those that an MCP server or a provider reads."""
    if len(path) > _MAX_DEPTH:
        raise InputError(f"{place} is nested too deeply.")
    if isinstance(value, str) and re.search(r"(?<![A-Za-z])[A-Z]:[\b\t\f]|^[A-Za-z]:[\n\r]", value):
        # "C:\temp" is valid TOML, and holds a tab.
        raise InputError(f"{place}: {'.'.join(path)}: put a Windows path in single quotes: 'C:\\notes'.")
    if isinstance(value, list):
        return [_lower_keys(item, place, (*path, str(index))) for index, item in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    keeps_case = (len(path) == 3 and path[0] == "mcp") or path[:3:2] == ("providers", "extra_body")
    lowered = {}
    for given, inner in value.items():
        key = given if keeps_case else given.lower()
        if key in lowered:
            raise InputError(f"{place}: {'.'.join((*path, key))} is there twice, in different letter case.")
        lowered[key] = _lower_keys(inner, place, (*path, key))
    return lowered


def _merged(base: dict[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """A variable's name cannot say "my-server" or "Authorization", so it stands for the key that is already there."""
    merged = dict(base)
    known = {key.lower().replace("-", "_"): key for key in base}
    for given, value in over.items():
        key = given if given in base else known.get(given.lower().replace("-", "_"), given)
        both = isinstance(merged.get(key), dict) and isinstance(value, dict)
        merged[key] = _merged(merged[key], value) if both else value
    return merged


def _explain(error: ErrorDetails, file: Path, overrides: Mapping[str, str]) -> str:
    """Name the place and the key. A value is echoed only by checks that know it is no secret."""
    path = [part for part in error["loc"] if isinstance(part, str) and part not in ("[key]", "str", "list[str]")]
    variable = "MORROW_" + "__".join(path).upper().replace("-", "_")
    place = next((name for name in overrides if path and f"{name.upper()}__".startswith(f"{variable}__")), str(file))
    key = ".".join(path)[:200]
    if (
        error["type"] == "extra_forbidden"
        and "key" in re.split("[-_]", path[-1])
        and path[0] not in ("mcp", "providers")
    ):
        return (
            f"{place}: {key} is not a setting. A model's key goes in {file.with_name('.env')}, as ANTHROPIC_API_KEY "
            "or the like, or in providers.NAME.api_key."
        )
    if error["type"] == "extra_forbidden":
        return f"{place}: {key} is not a setting. Did you mean {_nearest(path)}?"
    if error["type"] == "missing":
        return f"{place}: {key} must be set."
    if error["type"] in ("model_type", "dict_type"):
        return f"{place}: {key} is a section: write [{key}], with its keys below."
    return f"{place}: {key or 'settings'}: {error['msg'].removeprefix('Value error, ')}"


def setting_names(model: type[BaseModel] = Settings, prefix: str = "") -> list[str]:
    """Every dotted key, with NAME where the owner chooses the word."""
    names = []
    for name, field in model.model_fields.items():
        kind, inner = field.annotation, get_args(field.annotation)[-1:]
        if inner == (type(None),):  # a section that may be left out
            kind = get_args(kind)[0]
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
    return difflib.get_close_matches(".".join(path)[:200], misplaced or keys + sections, n=1, cutoff=0)[0]
