"""The mailbox, and who may write to it or be written to."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from agent.core.settings.fields import Addresses, Count, Duration, Names, Section


class Mail(Section):
    trusted: Addresses = []
    allow: Names = []
    daily_cap: Count = 200
    thread_hourly_cap: Count = 10
    outsider_daily_cap: Annotated[int, Field(ge=0)] = 20
    approval_expires: Duration = timedelta(days=2)
