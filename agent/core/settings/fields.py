"""The base class and the field types that every section uses."""

import json
import re
from datetime import time, timedelta
from decimal import Decimal
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from agent.core.clock import parse_duration
from agent.core.errors import InputError

ADDRESS = re.compile(r"[a-z0-9.!#$%&'*+/=?^_`{|}~-]{1,64}@[a-z0-9-]+(\.[a-z0-9-]+)*")


def parsed_with(parse: Any) -> BeforeValidator:
    def read(value: object) -> object:
        try:
            return value if isinstance(value, time | timedelta | tuple) else parse(str(value))
        except InputError as error:
            raise ValueError(str(error)) from None

    return BeforeValidator(read)


def _to_list(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if value.lstrip().startswith("[") else [value] if value.strip() else []
    except (ValueError, RecursionError):
        raise ValueError('write a list as ["one", "two"], with straight double quotes') from None


def _split_phrases(value: object) -> object:
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return [phrase for phrase in re.split("[,，;]", value) if phrase.strip()]
    return _to_list(value)


def _split_names(value: object) -> object:
    items = _to_list(value)
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return items
    return [name.lower() for item in items for name in re.split(r"[\s,，;]+", item) if name]


def _check_address(text: str) -> str:
    if not ADDRESS.fullmatch(text):
        raise ValueError(f"{text[:80]!r} is not a mail address such as you@example.com")
    return text


def url_with_scheme(*schemes: str) -> AfterValidator:
    def check(text: str) -> str:
        scheme, slashes, rest = text.partition("://")
        if text and not (scheme.lower() in schemes and rest):
            raise ValueError(f"must start with {' or '.join(f'{each}://' for each in schemes)}")
        try:
            urlsplit(text).port  # noqa: B018
        except ValueError:  # its own message quotes what may be a password
            raise ValueError("its host or port cannot be read; in a password, write / ? # as %2F %3F %23") from None
        return scheme.lower() + slashes + rest

    return AfterValidator(check)


Texts = Annotated[list[str], BeforeValidator(_to_list)]
Phrases = Annotated[list[str], BeforeValidator(_split_phrases)]
Secret = Annotated[str, Field(repr=False)]
Names = Annotated[list[str], BeforeValidator(_split_names)]
Addresses = Annotated[list[Annotated[str, AfterValidator(_check_address)]], BeforeValidator(_split_names)]
Duration = Annotated[timedelta, parsed_with(parse_duration)]
Lateness = Annotated[
    timedelta, parsed_with(lambda text: timedelta(days=3650) if text.lower() == "always" else parse_duration(text))
]
WebUrl = Annotated[str, url_with_scheme("http", "https")]
Dollars = Annotated[Decimal, Field(ge=0, le=1_000_000)]
Seconds = Annotated[float, Field(gt=0, le=86400)]
Count = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)
