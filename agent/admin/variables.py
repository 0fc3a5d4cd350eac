"""Find MORROW_ variables that look like settings but are spelled so that they have no effect."""

import difflib
from collections.abc import Iterable

from agent.core.home import setting_names

_NOT_SETTINGS = ("MORROW_HOME", "MORROW_NEW_HOME", "MORROW_WATCHDOG_")
_PREFIX = "MORROW_"


def mistyped_variables(names: Iterable[str]) -> dict[str, str]:
    """Each mistyped name, and the name that was probably meant. One that resembles no setting is the owner's own."""
    suspects = [name for name in sorted(names) if name.upper().startswith(_PREFIX) and not _has_effect(name)]
    return {name: _PREFIX + meant for name in suspects if (meant := _nearest(name.upper().removeprefix(_PREFIX)))}


def _has_effect(name: str) -> bool:
    """With a double underscore it is read, and the settings refuse it if it is unknown."""
    return name.startswith(_NOT_SETTINGS) or (name.startswith(_PREFIX) and "__" in name)


def _nearest(typed: str) -> str:
    known = [name.upper().replace(".", "__") for name in setting_names()]
    without_section = [name for name in known if name.endswith(f"__{typed}")]
    return next(iter(without_section or difflib.get_close_matches(typed[:100], [*known, "HOME"], n=1)), "")
