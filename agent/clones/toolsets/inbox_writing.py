"""The part of the `inbox` toolset that drafts mail in the owner's name, or asks to send it."""

from collections.abc import Callable, Sequence

from agent.clones.attaching import Attacher
from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.inboxes.editor import MailEditor
from agent.inboxes.inbox import Inboxes
from agent.inboxes.letters import Letter, new_letter, reply_to
from agent.inboxes.sending import KIND
from agent.messaging.held import HeldAction
from agent.runs.sending import Sender
from agent.text.catalog import reason


class InboxWriting:
    def __init__(
        self,
        inboxes: Inboxes,
        editor: MailEditor,
        sender: Sender,
        attacher: Attacher,
        is_morrows: Callable[[str], bool],
        redact: Redactor,
        clock: Clock,
    ) -> None:
        self._inboxes = inboxes
        self._editor = editor
        self._sender = sender
        self._attacher = attacher
        self._is_morrows = is_morrows
        self._redact = redact
        self._clock = clock

    @tool(reads="inbox", speaks=True, sensitive=True)
    def draft_reply(
        self,
        clone: Clone,
        id: str,
        body: str,
        all: bool = False,
        send: bool = False,
        attachments: list[str] | None = None,
    ) -> str:
        """Put a plain-text answer in the owner's Drafts. all: also to Cc. send: ask to send it as them instead."""
        with self._inboxes.opened(id) as (session, head):
            sender = self._address_of(session.account)
        letter = reply_to(head, session.account, sender, self._redact(body), self._is_ours, to_all=all)
        return self._write(clone, letter, head.id, attachments or (), send=send)

    @tool(reads="own", speaks=True, sensitive=True)
    def draft_mail(
        self,
        clone: Clone,
        to: list[str],
        subject: str,
        body: str,
        account: str = "",
        send: bool = False,
        attachments: list[str] | None = None,
    ) -> str:
        """Like draft_reply, for a new mail."""
        inbox, *others = self._inboxes.called(account)
        if others:
            raise InputError(f"Name the account: {', '.join(self._inboxes)}.")
        letter = new_letter(inbox.name, self._address_of(inbox.name), to, self._redact(subject), self._redact(body))
        return self._write(clone, letter, stable_key(inbox.name, letter.to, subject), attachments or (), send=send)

    def _write(self, clone: Clone, letter: Letter, target: str, paths: Sequence[str], *, send: bool) -> str:
        letter = letter.model_copy(update={"attachments": self._attacher.attach(clone, paths)})
        return self._hold(clone, letter, target) if send else self._draft(clone, letter, target)

    def _draft(self, clone: Clone, letter: Letter, target: str) -> str:
        attempt, run, people = clone.attempt, clone.run, ", ".join((*letter.to, *letter.cc))
        key = stable_key(run.keys, "draft", target)  # not from the words, which a retried run would choose anew
        if (earlier := attempt.effect(key)) and earlier.state == "done":
            attempt.record(key, earlier)
            return f"This run's draft to {people} is in Drafts already, and stays as it is."

        def draft() -> str:
            now = self._clock().astimezone(attempt.settings.zone)
            # The owner may ask for another wording. A task that nobody is watching never adds a second.
            is_asked_for = bool(run.message_id) or run.trigger == "ask"
            if not self._editor.draft(run.keys, key, letter, now, beside_others=is_asked_for):
                raise InputError("Not drafted: the owner's Drafts has an answer to that mail already.")
            return f"Drafted to {people}. Nothing was sent."

        return attempt.once(key, "inbox", reason("accounts.drafted", to=people), draft)

    def _hold(self, clone: Clone, letter: Letter, target: str) -> str:
        attempt, people = clone.attempt, ", ".join((*letter.to, *letter.cc))
        if not self._inboxes[letter.account].account.smtp_url:
            raise InputError(f"The account {letter.account} has no smtp_url, so it cannot send. Leave a draft.")
        if any(self._is_morrows(address) for address in (*letter.to, *letter.cc)):
            raise InputError("Not held: mail from the owner to Morrow is an order, and only the owner writes those.")
        key = stable_key(clone.run.keys, KIND, letter.model_dump_json())
        action = HeldAction(
            key=key,
            kind=KIND,
            summary=attempt.settings.translate("accounts.send_as_you", subject=letter.subject, to=people),
            shown=letter.as_shown(),
            payload=letter.model_dump(mode="json"),
            target=target,
        )
        return attempt.once(
            key, "held mail", reason("accounts.held", to=people), lambda: self._sender.hold(attempt, action)
        )

    def _address_of(self, account: str) -> str:
        if address := self._inboxes[account].account.own_address:
            return address
        raise InputError(f"The owner must set accounts.{account}.address before anything can be written from it.")

    def _is_ours(self, address: str) -> bool:
        return self._inboxes.is_owners(address) or self._is_morrows(address)
