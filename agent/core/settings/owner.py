"""Who the owner is, and where and in what language they live."""

import re
from datetime import time, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from agent.core.settings.fields import Addresses, Duration, Section
from agent.core.settings.hours import Hours, QuietHours, Weekdays
from agent.text.catalog import Language


def zone_named(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        if found := [key for key in available_timezones() if key.lower() == name.lower().replace(" ", "_")]:
            return found[0]
        raise ValueError(f"{name[:80]!r} is not a time zone such as Asia/Shanghai or Europe/Berlin") from None


def _language_code(value: object) -> str:
    word = re.split("[-_]", str(value).strip().lower())[0]
    return {"english": "en", "chinese": "zh", "中文": "zh", "简体中文": "zh"}.get(word, word)


class Owner(Section):
    emails: Addresses = []
    channel: Literal["mail", "browser", "telegram", "matrix"] | None = None
    timezone: Annotated[str, AfterValidator(zone_named)] = "Asia/Shanghai"
    language: Annotated[Language, BeforeValidator(_language_code)] = "en"
    quiet_hours: QuietHours = ""
    answer_within: Annotated[Duration, Field(gt=timedelta(0), le=timedelta(days=30))] = timedelta(days=3)
    working_hours: Hours = ((time(9), time(18)),)
    working_days: Weekdays = (0, 1, 2, 3, 4)
