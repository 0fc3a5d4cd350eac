"""The size of a workspace, and the limits of the code that runs in it."""

from typing import Annotated

from pydantic import Field

from agent.core.settings.fields import Count, Seconds, Section


class WorkspaceLimits(Section):
    megabytes: Count = 200
    keep_days: Count = 30
    code_seconds: Seconds = 120
    code_memory_megabytes: Annotated[int, Field(ge=64)] = 768
