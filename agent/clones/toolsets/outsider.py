"""All that a clone may do about an outsider's mail."""

from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.errors import Mistake
from agent.core.run import key_of
from agent.core.text import as_markdown, fenced, shorten
from agent.mail.compose import read_addresses
from agent.runs.sending import count_mail, send

_LONGEST = 4000


@tool
def tell_owner(clone: Clone, summary: str) -> str:
    """Tell the owner what this mail says and why it matters. Once."""
    run, say = clone.attempt.run, clone.settings.say
    sender = as_markdown(run.thread.sender) if run.thread else say("a robot", "自动发件人")
    opening = say(
        f"Mail from {sender}, “{as_markdown(run.title)}”:", f"来自 {sender} 的邮件“{as_markdown(run.title)}”："
    )
    key = key_of(run.keys, "tell")

    def tell() -> str:
        clone.services.notices.tell(key, f"{opening}\n\n{fenced(shorten(summary, _LONGEST))}", exposed=True)
        return "The owner will be told."

    return clone.attempt.once(key, "notice", "told the owner", tell)


def reply(clone: Clone, body: str) -> str:
    """Propose a reply to the sender. It is sent only if the owner approves. Once."""
    run, key = clone.attempt.run, key_of(clone.attempt.run.keys, "proposal")
    if run.thread is None or len(body) > _LONGEST:
        raise Mistake(f"A proposed reply holds {_LONGEST} characters at most.")
    to = read_addresses([run.thread.sender])
    count_mail(clone.attempt, key, to, body)
    return send(clone.attempt, key, to, run.thread.subject, body, run.thread)


propose_reply = tool(reply)
