"""The conversation with Morrow on the browser channel."""

import secrets

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from agent.core.errors import Outage
from agent.web.routes.context import services
from agent.web.routes.files import uploaded
from agent.web.routes.pages import cards_for

MESSAGES_SHOWN, MOST_MESSAGES = 40, 200

blueprint = Blueprint("chat", __name__)


@blueprint.get("/chat")
def conversation() -> ResponseReturnValue:
    limit = MOST_MESSAGES if "earlier" in request.args else MESSAGES_SHOWN
    try:
        activity = services.activity.read()  # first, so that an answer cannot slip between the two
        messages = services.conversation.latest(limit=limit)
        cards = cards_for([message.approval for message in messages if message.approval])
    except Outage:  # the messages themselves are in the home
        activity, messages, cards = None, services.conversation.latest(limit=limit), []
    return render_template(
        "chat.html",
        messages=messages,
        activity=activity,
        cards={card.approval.key: card for card in cards},
        has_earlier=len(messages) == limit < MOST_MESSAGES,
        draft_id=secrets.token_hex(16),
    )


@blueprint.post("/chat")
def send() -> ResponseReturnValue:
    """The form's id makes a message that is sent twice count once."""
    services.conversation.post(
        request.form.get("text", ""), id=request.form.get("message_id", ""), attachments=uploaded()
    )
    return redirect(url_for(".conversation"), 303)
