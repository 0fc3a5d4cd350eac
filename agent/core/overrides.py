"""Settings that come as MORROW_<SECTION>__<KEY> variables."""

import re
from typing import Any


def nested(name: str, value: str) -> dict[str, Any]:
    """MORROW_LOOP__LATE=2h as {"LOOP": {"LATE": "2h"}}. Unknown sections are kept, so that they can be named."""
    # The name of a server's variable or header is the rest, whatever it holds. A shell allows no hyphen in it.
    if own := re.fullmatch(r"MORROW_MCP__(.+?)__(ENV|HEADERS)__(.+)", name, re.IGNORECASE):
        key = own[3] if own[2].upper() == "ENV" else own[3].replace("_", "-")
        return {"mcp": {own[1]: {own[2]: {key: value}}}}
    *sections, key = name.removeprefix("MORROW_").split("__")
    result: dict[str, Any] = {key: value}
    for section in reversed(sections):
        result = {section: result}
    return result
