"""Google's `fields` parameter: what was not asked for is left out, `nextPageToken` too."""

import re
from typing import Any

from agent.sandbox.wire import Json, Refusal


def select(body: Json, fields: str) -> Json:
    wanted: Json = {}
    groups, node = [wanted], wanted
    for token in re.findall(r"[(),]|[^(),/\s]+", fields):
        if token == "(":
            groups.append(node)
        elif token == ")" and len(groups) > 1:
            groups.pop()
        elif token == ")":
            raise Refusal(400, "Invalid field selection", "invalidParameter")
        else:
            node = groups[-1] if token == "," else node.setdefault(token, {})
    selected: Json = _keep(body, wanted)
    return selected


def _keep(value: Any, wanted: Json) -> Any:
    if isinstance(value, list):
        return [_keep(item, wanted) for item in value]
    if not isinstance(value, dict) or not wanted or "*" in wanted:
        return value
    return {key: _keep(item, wanted[key]) for key, item in value.items() if key in wanted}
