"""All that a clone may do about an outsider's mail."""

from agent.channels.mail.compose import read_addresses
from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.runs.sending import count_mail, send
from agent.text.strings import code_block, escape_markdown, shorten

_LONGEST = 4000


@tool
def tell_owner(clone: Clone, summary: str) -> str:
    """Tell the owner what this mail says and why it matters. Once."""
    run, say = clone.attempt.run, clone.settings.say
    sender = escape_markdown(run.thread.sender) if run.thread else say("a robot", "自动发件人")
    opening = say(
        f"Mail from {sender}, “{escape_markdown(run.title)}”:", f"来自 {sender} 的邮件“{escape_markdown(run.title)}”："
    )
    key = stable_key(run.keys, "tell")

    def tell() -> str:
        clone.services.notices.tell(key, f"{opening}\n\n{code_block(shorten(summary, _LONGEST))}", exposed=True)
        return "The owner will be told."

    return clone.attempt.once(key, "notice", "told the owner", tell)


def reply(clone: Clone, body: str) -> str:
    """Propose a reply to the sender. It is sent only if the owner approves. Once."""
    run, key = clone.attempt.run, stable_key(clone.attempt.run.keys, "proposal")
    if run.thread is None or len(body) > _LONGEST:
        raise InputError(f"A proposed reply holds {_LONGEST} characters at most.")
    to = read_addresses([run.thread.sender])
    count_mail(clone.attempt, key, to, body)
    return send(clone.attempt, key, to, run.thread.subject, body, run.thread)


propose_reply = tool(reply)
