"""`[hooks.NAME]`: a task that a script may start with `POST /hooks/NAME`."""

import re
from typing import Annotated

from pydantic import Field

from agent.core.settings.fields import Names, Section


class Hook(Section):
    token: Annotated[str, Field(min_length=1, repr=False)]
    task: Annotated[str, Field(min_length=1, max_length=4000)]
    tools: Names = []
    hourly_cap: Annotated[int, Field(ge=1, le=3600)] = 60


def check_hook_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9_-]{1,40}", name):
        raise ValueError("a hook's name is up to 40 letters, digits, - or _")
    return name
