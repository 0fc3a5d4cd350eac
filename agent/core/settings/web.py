"""The status page."""

from typing import Annotated

from pydantic import Field

from agent.core.settings.fields import Secret, Section, WebUrl


class Web(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535)] = 8765
    token: Secret = ""
    flower_url: WebUrl = "http://127.0.0.1:5555"
