"""The time zone and the language that this machine suggests."""

import os
import warnings

import tzlocal

from agent.text.catalog import Language


def machine_zone() -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return tzlocal.reload_localzone().key or "UTC"
    except (LookupError, ValueError, OSError):  # the owner is shown the zone, and can correct it
        return "UTC"


def machine_language() -> Language:
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    return "zh" if next(filter(None, names), "").lower().startswith("zh") else "en"
