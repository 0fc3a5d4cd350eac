"""Telegram, Matrix, and the model that transcribes voice notes."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from agent.core.settings.fields import Seconds, Section, WebUrl

_MATRIX_ID = re.compile(r"@[!-9;-~]{1,200}:[\w.:\[\]-]{1,200}", re.A)


def _check_token(token: str) -> str:
    token = re.sub(r"^bot(?=\d)", "", token)  # as it stands in an API address
    if token and not re.fullmatch(r"[\w:.-]{1,200}", token, re.A):
        raise ValueError("paste only the token that @BotFather gave you, which looks like 123456:ABC-def")
    return token


def _check_user_id(value: object) -> object:
    if isinstance(value, bool) or not re.fullmatch(r"[1-9]\d{0,17}", str(value).strip(), re.A):
        raise ValueError("give your numeric user id, not a name; `morrow connect telegram` finds it")
    return value


def check_matrix_id(text: str) -> str:
    text = text.replace("：", ":").removeprefix("https://matrix.to/#/")
    text = text if text.startswith("@") else f"@{text}"
    if not _MATRIX_ID.fullmatch(text):
        raise ValueError("give a whole Matrix id, such as @you:example.org")
    return text


class Telegram(Section):
    token: Annotated[str, Field(repr=False), AfterValidator(_check_token)] = ""
    owner: Annotated[int, BeforeValidator(_check_user_id)]
    api_url: Annotated[WebUrl, Field(min_length=1)] = "https://api.telegram.org"
    timeout_seconds: Seconds = 20


class Matrix(Section):
    homeserver: Annotated[WebUrl, Field(min_length=1)]
    user: Annotated[str, Field(min_length=1)]  # the whole id, or the part before the colon
    password: Annotated[str, Field(repr=False)] = ""
    owner: Annotated[str, AfterValidator(check_matrix_id)]
    timeout_seconds: Seconds = 20


class Voice(Section):
    model: str = ""
    language: str = ""
    timeout_seconds: Seconds = 120
