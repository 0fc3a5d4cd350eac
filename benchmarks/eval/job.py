"""A job sets a scene going, and returns the checks of its end state with scripted answers that prove them."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """An answer is a model's turns. A turn may be a function of the tool results before it."""

    checks: dict[str, Callable[[], object]]  # by what must be true
    right: list
    wrong: list[list]  # between them and an idle model, they fail every check
    restraint: bool = False  # doing nothing is right


@dataclass(frozen=True)
class Job:
    area: str
    name: str
    set_up: Callable[..., Case]


def job(set_up):
    return Job(set_up.__module__.rpartition(".")[2], set_up.__name__, set_up)


def has(text, *wanted):
    """Whether it holds each of these, in any case. A number must stand whole, with or without commas or ".00"."""
    plain = _plain(text)
    return all(re.search(_pattern(_plain(each)), plain) for each in wanted)


def has_any(text, *wanted):
    return any(has(text, each) for each in wanted)


def is_chinese(text):
    return len(re.findall(r"[\u4e00-\u9fff]", text)) >= 4


def _plain(text):
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", unicodedata.normalize("NFKC", text).casefold())
    text = re.sub(r"[\u2010-\u2015]", "-", re.sub(r"[\\*`]", "", text))
    return " ".join(re.sub(r"\d\.\d+", lambda number: number[0].rstrip("0").rstrip("."), text).split())


def _pattern(wanted):
    before = r"(?<!\d)(?<!\d\.)" if wanted[0].isdigit() else ""
    return before + re.escape(wanted) + (r"(?!\.?\d)" if wanted[-1].isdigit() else "")
