"""The message catalogues: `locales/LANGUAGE/AREA.toml`. The code "runs.too_late" is the key `too_late` in `runs.toml`.

An entry is a `str.format` template, or a table of `one` and `other` that the value `count` chooses from.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

Language = Literal["en", "zh"]
LOCALES = Path(__file__).with_name("locales")


class Reason(BaseModel, frozen=True):
    """A catalogue code with its values. Code stores and compares this, and words are made only for a reader."""

    code: str
    values: "dict[str, Reason | str | int | float]" = {}

    def words(self, language: Language) -> str:
        return translate(language, self)


def reason(code: str, /, **values: Reason | str | int | float) -> Reason:
    return Reason(code=code, values=values)


def verbatim(text: str) -> Reason:
    """Text with no translation, such as a model's words or a service's error."""
    return reason("common.verbatim", text=text)


def translate(language: Language, message: str | Reason, /, **values: object) -> str:
    code, values = (message.code, {**message.values, **values}) if isinstance(message, Reason) else (message, values)
    area, _, key = code.partition(".")
    entry = _load(language, area)[key]
    template: str = entry if isinstance(entry, str) else entry["one" if values["count"] == 1 else "other"]
    return template.format_map(
        {name: value.words(language) if isinstance(value, Reason) else value for name, value in values.items()}
    )


@cache
def _load(language: Language, area: str) -> dict[str, Any]:
    return tomllib.loads((LOCALES / language / f"{area}.toml").read_text(encoding="utf-8"))
