"""All that a clone may do about an outsider's mail."""

from agent.channels.mail.compose import read_addresses
from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.runs.sending import Sender
from agent.store.notices import Notices
from agent.text.catalog import reason
from agent.text.strings import code_block, escape_markdown, shorten

_LONGEST = 4000


class OutsiderTools:
    def __init__(self, sender: Sender, notices: Notices) -> None:
        self._sender = sender
        self._notices = notices

    @tool(reads="own")
    def tell_owner(self, clone: Clone, summary: str) -> str:
        """Tell the owner what this mail says and why it matters. Once."""
        run, translate = clone.run, clone.attempt.settings.translate
        sender = escape_markdown(run.thread.sender) if run.thread else translate("clones.a_robot")
        heading = translate("clones.outsider_mail", sender=sender, title=escape_markdown(run.title))
        key = stable_key(run.keys, "tell")

        def tell() -> str:
            self._notices.tell(key, f"{heading}\n\n{code_block(shorten(summary, _LONGEST))}", exposed=True)
            return "The owner will be told."

        return clone.attempt.once(key, "notice", reason("effects.told"), tell)

    @tool(reads="own", speaks=True)
    def reply(self, clone: Clone, body: str) -> str:
        """Propose a reply to the sender. It is sent only if the owner approves. Once."""
        run, key = clone.run, stable_key(clone.run.keys, "proposal")
        if run.thread is None or len(body) > _LONGEST:
            raise InputError(f"A proposed reply holds {_LONGEST} characters at most.")
        to = read_addresses([run.thread.sender])
        self._sender.count(run, key, to, body)
        return self._sender.send(clone.attempt, key, to, run.thread.subject, body, run.thread)
