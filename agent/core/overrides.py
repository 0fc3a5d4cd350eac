"""Settings that come as MORROW_<SECTION>__<KEY> variables."""

import re
from typing import Any

from pydantic_settings import BaseSettings, EnvSettingsSource


class _Sections(BaseSettings):
    morrow: dict[str, Any] = {}


class _TextSource(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: Any, value: Any) -> Any:
        return value  # a token such as 1e5 is text, not JSON


def nested(name: str, value: str) -> dict[str, Any]:
    """MORROW_LOOP__LATE=2h as {"LOOP": {"LATE": "2h"}}. Unknown sections are kept, so that they can be named."""
    # The name of a server's variable or header is the rest, whatever it holds. A shell allows no hyphen in it.
    if own := re.fullmatch(r"MORROW_MCP__(.+?)__(ENV|HEADERS)__(.+)", name, re.IGNORECASE):
        key = own[3] if own[2].upper() == "ENV" else own[3].replace("_", "-")
        return {"mcp": {own[1]: {own[2]: {key: value}}}}
    source = _TextSource(_Sections, env_nested_delimiter="__", case_sensitive=True)
    source.env_vars = {name.replace("MORROW_", "morrow__", 1): value}
    return dict(source().get("morrow", {}))
