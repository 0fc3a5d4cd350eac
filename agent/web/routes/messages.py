"""`/api/messages`: the browser channel as JSON."""

import json
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, TypeVar

from flask import Blueprint, jsonify, request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError

from agent.core.errors import InputError, Outage
from agent.messaging.conversation import DEFAULT_LIMIT, MOST_LISTED
from agent.web.routes.context import services
from agent.web.routes.files import uploaded

blueprint = Blueprint("messages", __name__, url_prefix="/api/messages")
M = TypeVar("M", bound=BaseModel)


class _NewMessage(BaseModel, coerce_numbers_to_str=True):
    text: str
    id: str | None = None
    thread: str | None = None


class _Listing(BaseModel):
    thread: str | None = None
    after: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    limit: Annotated[int, Field(ge=1, le=MOST_LISTED)] = DEFAULT_LIMIT


@blueprint.post("")
def post() -> ResponseReturnValue:
    body = None
    if request.mimetype == "multipart/form-data":
        body = {"text": "", **request.form.to_dict()}
    else:
        with suppress(ValueError, RecursionError):
            body = json.loads(request.get_data())  # whatever its content type, since `curl -d` names another
    if not isinstance(body, dict):
        raise InputError('The body must be a JSON object, such as {"text": "Hello"}.')
    new = _parse(_NewMessage, body)
    message = services.conversation.post(new.text, id=new.id, thread=new.thread, attachments=uploaded())
    return jsonify(id=message.id, thread=message.thread), 202


@blueprint.get("")
def latest() -> ResponseReturnValue:
    listing = _parse(_Listing, request.args.to_dict())
    messages = services.conversation.latest(thread=listing.thread, after=listing.after, limit=listing.limit)
    return jsonify([message.model_dump(mode="json", exclude={"key"}) | _fate(message.approval) for message in messages])


@blueprint.get("/activity")
def activity() -> ResponseReturnValue:
    return jsonify([asdict(each) for each in services.activity.read(request.args.get("thread"))])


def _fate(code: str) -> dict[str, str]:
    """Of the approval that a message asks for, wherever it was decided."""
    with suppress(Outage):  # the messages themselves are in the home
        if code and (approval := services.approvals.table.get(code)):
            return {"approval_state": services.approvals.fate(approval)[0]}
    return {}


def _parse(shape: type[M], values: object) -> M:
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"`{first['loc'][0]}`: {first['msg']}.") from None
