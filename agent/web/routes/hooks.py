"""`POST /hooks/NAME`. A call is written to the home before it is answered, so it needs no Redis and no calendar."""

import secrets
from contextlib import suppress

from flask import Blueprint, abort, g, jsonify, request
from flask.typing import ResponseReturnValue

from agent.core.errors import InputError, Outage
from agent.core.run import stable_key
from agent.web.access import matches, presented_token
from agent.web.routes.context import count_wrong_token, services

_LONGEST_KEY = 255
_RETRY_AFTER_SECONDS = 300

blueprint = Blueprint("hooks", __name__)


@blueprint.post("/hooks/<name>")
def call(name: str) -> ResponseReturnValue:
    name = name.lower()
    hook = services.settings.hooks.get(name)
    if hook is None:
        abort(404, "No hook has that name. Add [hooks.NAME] to morrow.toml, and restart Morrow.")
    if not matches(presented_token(basic=True), hook.token):
        count_wrong_token()
        error = "Send this hook's own token as a bearer token or as the Basic password."
        return jsonify(error=error), 401, {"WWW-Authenticate": "Bearer"}
    key = request.headers.get("Idempotency-Key", "").strip().strip('"')
    if len(key) > _LONGEST_KEY:
        raise InputError(f"An Idempotency-Key has {_LONGEST_KEY} characters at most.")
    call_id = stable_key("hook", name, key or secrets.token_hex(16))
    outcome = services.hook_calls.add(call_id, name, _payload(), services.clock(), hook.hourly_cap)
    if outcome == "over cap":
        g.delay = _RETRY_AFTER_SECONDS
        abort(429, f"This hook takes {hook.hourly_cap} calls an hour (hooks.{name}.hourly_cap). Try again later.")
    with suppress(Outage):  # the next tick finds it
        services.enqueue("calendar", "")
    return jsonify(id=call_id, repeated=outcome == "repeated"), 202


def _payload() -> str:
    """The body as it was sent, whatever its content type."""
    try:
        return request.get_data().decode(request.mimetype_params.get("charset", "utf-8-sig")).strip().encode().decode()
    except (UnicodeError, LookupError):
        raise InputError("The body must be text: UTF-8, or in the charset that its Content-Type names.") from None
