"""The `name: value` lines at the top of a description."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from typing import Any
from urllib.parse import urlsplit

from agent.core.clock import parse_duration
from agent.core.errors import InputError
from agent.core.settings import Tier
from agent.text.catalog import Reason, reason
from agent.text.strings import normalised, one_line

ALWAYS = timedelta(days=3650)
MAX_VALUE = 4_000
MAX_PROJECT_NAME = 60

_QUOTES = "\"'“”„‘’「」『』«»＂`"
_QUOTE = f"[{_QUOTES}]"
_LINE = re.compile(r"(?:[-•*] |\d{1,2}\. )?([*_`]{0,3})([^:：*`]{3,12}?)([*_`]{0,3}) {0,3}[:：](.*)")
_URL = re.compile(r"(?i)https?://[^\s<>\"“”「」，]+")
_TEST = re.compile(r"(?i)(contains|lacks) ?[:：]? ?(.*)")
_NEXT_TEST = re.compile(rf"(?i)(?<={_QUOTE})[ ,，]{{0,3}}(?:and )?(?=(?:contains|lacks) ?{_QUOTE})")
_SEVERAL_PHRASES = re.compile(rf"(?i){_QUOTE} ?(?:or|and|[,，、或和]) ?{_QUOTE}")
_NAME = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True)
class Check:
    url: str
    contains: str = ""
    lacks: str = ""

    def __str__(self) -> str:
        tests = [f'{verb} "{words}"' for verb, words in (("contains", self.contains), ("lacks", self.lacks)) if words]
        return " ".join([self.url, *tests])


@dataclass(frozen=True)
class Directives:
    model: Tier = "deep"
    tools: tuple[str, ...] | None = None
    skill: str = ""
    project: str = ""
    late: timedelta | None = None
    verify: Check | None = None
    only_if: str = ""
    watch: timedelta | None = None
    notify: bool | None = None
    run: str = ""
    say: str = ""
    if_new_mail: str = ""  # "any", or a search

    def conditions(self) -> str:
        """The `verify:` and `only if:` lines in clean form, for a follow-up to inherit."""
        return "\n".join(
            f"{key}: {value}" for key, value in (("verify", self.verify), ("only if", self.only_if)) if value
        )


def read_directives(text: str) -> tuple[Directives, str]:
    """Split sanitised text into its directives and its body. The first line that is no directive starts the body."""
    lines = text.split("\n")
    values: dict[str, Any] = {}
    body = ""
    for number, line in enumerate(lines):
        if not line.strip():
            continue
        key, written = _split(line)
        if key not in _READERS:
            _refuse_misspelling(key, written)
            body = "\n".join(lines[number:]).strip()
            break
        value = _read(key, written)
        if values.setdefault(key.replace(" ", "_"), value) != value:
            raise InputError(reason("agenda.directive_twice", key=key))
    directives = Directives(**values)
    if directives.watch and not directives.verify:
        raise InputError(reason("agenda.watch_needs_page", form=_READERS["verify"][1]))
    if directives.only_if and directives.run:
        raise InputError(reason("agenda.only_if_with_run"))
    if directives.if_new_mail and (directives.run or directives.say):
        raise InputError(reason("accounts.new_mail_needs_clone"))
    if directives.say and (directives.run or directives.only_if):
        raise InputError(reason("agenda.say_alone"))
    return directives, body


def _split(line: str) -> tuple[str, str]:
    match = _LINE.fullmatch(" ".join(line.split()))
    if not match:
        return "", ""
    opened, key, closed, value = match.groups()
    if opened and not closed:  # "**late:** 2h" or "**late: 2h**"
        value = value.removeprefix(opened) if value.startswith(opened) else value.removesuffix(opened)
    value = value.strip()
    if value.startswith("**") and value.endswith("**"):
        value = value.strip("* ")
    return re.sub(r"^only[_-]?if$", "only if", normalised(key).lower().strip()), value


def _read(key: str, written: str) -> object:
    reader, form = _READERS[key]
    if len(written) > MAX_VALUE:
        raise InputError(reason("agenda.directive_too_long", key=key, limit=MAX_VALUE, form=form))
    try:
        return reader(written)
    except (ValueError, KeyError, InputError):
        shown = one_line(re.sub(r"//[^/\s]*@", "//…@", f"{key}: {written}"), 80)  # An address can hold a password.
        raise InputError(reason("agenda.directive_unreadable", line=shown, form=form)) from None


def _refuse_misspelling(key: str, written: str) -> None:
    """Taken for prose, "verfy: https://…" would let the task run unchecked."""
    for meant in get_close_matches(key, ("model", "late", "verify", "only if", "watch", "notify"), n=1, cutoff=0.8):
        try:
            _read(meant, written)
        except InputError:
            return
        raise InputError(reason("agenda.directive_misspelt", key=key, meant=meant))


def _plain(written: str) -> str:
    return normalised(written).lower().strip(_QUOTES + " *.。,;")


def _model(written: str) -> str:
    return {"light": "light", "deep": "deep"}[_plain(written)]


def _name(written: str) -> str:
    if not _NAME.fullmatch(name := _plain(written)):
        raise ValueError
    return name


def _project(written: str) -> str:
    """The name of its note, also when that is written as a link or a path."""
    name = re.sub(r"(?i)^projects/|\.md$", "", written.strip(_QUOTES + "[] "))
    name = " ".join(re.sub(r'[\\/:*?"<>|#^\[\]]', " ", name).split()).strip(".。 ")
    if not any(map(str.isalnum, name)) or len(name) > MAX_PROJECT_NAME:
        raise ValueError
    return name


def _tools(written: str) -> tuple[str, ...]:
    parts = re.split(r"[\s,;、]+", _plain(written).strip("[]"))
    names = tuple(dict.fromkeys(_name(part) for part in parts if part != "and"))
    if names in (("none",), ("无",)):
        return ()
    if not names or "none" in names:
        raise ValueError
    return names


def _late(written: str) -> timedelta:
    return ALWAYS if _plain(written) in ("always", "总是", "始终") else parse_duration(_plain(written))


def _watch(written: str) -> timedelta:
    interval = parse_duration(_plain(written).removeprefix("every ").removeprefix("每"))
    if interval < timedelta(seconds=1):
        raise ValueError
    return interval


def _notify(written: str) -> bool:
    answers = dict.fromkeys(("yes", "true", "on", "是"), True) | dict.fromkeys(("no", "false", "off", "否"), False)
    return answers[_plain(written)]


def _only_if(written: str) -> str:
    if not any(map(str.isalnum, written)):
        raise ValueError
    return written


def _if_new_mail(written: str) -> str:
    return "any" if _plain(written) in ("", "any", "yes", "任何", "是") else written


def _say(written: str) -> str:
    if not written:
        raise ValueError
    return written


def _verify(written: str) -> Check:
    url, rest = _take_url(written)
    tests: dict[str, str] = {}
    for clause in _NEXT_TEST.split(rest) if rest else ():
        match = _TEST.fullmatch(clause)
        if not match or match[1].lower() in tests:
            raise ValueError
        tests[match[1].lower()] = _phrase(match[2])
    return Check(url, **tests)


def _take_url(written: str) -> tuple[str, str]:
    """The address, be it bare, in brackets or behind a link's words, and what follows it."""
    match = _URL.search(written)
    if not match:
        raise ValueError
    before, url, rest = written[: match.start()], match[0], written[match.end() :]
    if before.endswith("]("):  # A Markdown link with words for its label.
        before = "("
    elif before == "[" and "](" in url:
        before, url = "(", url.partition("](")[2]
    if before.endswith("(") and not re.search(r"(?i)\b(?:contains|lacks)\b", before):
        url = url.removesuffix(")")
    elif before.strip(_QUOTES + "<"):
        raise ValueError
    elif before:
        url = url.rstrip(_QUOTES)
    url = url.rstrip(",。")
    parts = urlsplit(url)
    if not parts.hostname or parts.username is not None or parts.port == 0:
        raise ValueError
    return url, rest.lstrip(_QUOTES + ">,， ")


def _phrase(written: str) -> str:
    quoted = re.fullmatch(rf"{_QUOTE}(.*){_QUOTE}[.。]?|([\w-]+)", written)
    # Between double quotes, an apostrophe is part of the words.
    outer = written if written.startswith(("'", "‘")) else re.sub("['‘’]", "x", written)
    if not quoted or _SEVERAL_PHRASES.search(outer) or not (words := (quoted[1] or quoted[2] or "").strip()):
        raise ValueError
    return words


_READERS: dict[str, tuple[Callable[[str], object], Reason]] = {
    "model": (_model, reason("agenda.form_model")),
    "tools": (_tools, reason("agenda.form_tools")),
    "skill": (_name, reason("agenda.form_skill")),
    "project": (_project, reason("agenda.form_project")),
    "late": (_late, reason("agenda.form_late")),
    "verify": (_verify, reason("agenda.form_verify")),
    "only if": (_only_if, reason("agenda.form_only_if")),
    "watch": (_watch, reason("agenda.form_watch")),
    "notify": (_notify, reason("agenda.form_notify")),
    "run": (_name, reason("agenda.form_run")),
    "if new mail": (_if_new_mail, reason("accounts.form_new_mail")),
    "say": (_say, reason("agenda.form_say")),
}
