"""The message that shows a held action to the owner and asks for a decision."""

from agent.core.channel import MAIL, OutgoingMessage
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.messaging.held import Approval, NoteChange
from agent.messaging.notifier import Notifier
from agent.text.strings import code_block, escape_markdown, one_line


def request_key(action_key: str) -> str:
    return stable_key("question", action_key)


def compose_request(approval: Approval, notifier: Notifier, settings: Settings) -> OutgoingMessage:
    translate, action, title = settings.translate, approval.action, escape_markdown(approval.title)
    if isinstance(action, OutgoingMessage):
        wish = translate("approvals.wants_to_send", title=title)
    elif isinstance(action, NoteChange):
        code = "approvals.wants_to_append" if action.append else "approvals.wants_to_write"
        wish = translate(code, title=title, path=escape_markdown(action.path))
    else:
        wish = translate("approvals.wants_to_act", title=title, summary=escape_markdown(action.summary))
    until = settings.format_time(approval.expires)
    by_mail = notifier.channel_for(approval.thread) == MAIL
    parts = (
        translate("approvals.how_by_mail" if by_mail else "approvals.how_in_chat", until=until, code=approval.key),
        translate("approvals.replaces", codes=", ".join(approval.replaces)) if approval.replaces else "",
        wish,
        code_block(approval.shown),
    )
    request = notifier.compose(
        request_key(action.key),
        one_line(translate("approvals.subject", summary=approval.summary)),
        "\n\n".join(filter(None, parts)),
        approval.thread,
        approval.grant.exposed,
    )
    return request.model_copy(update={"task": approval.title, "approval": approval.key, "can_wait": approval.can_wait})
