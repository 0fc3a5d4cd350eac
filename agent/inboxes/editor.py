"""What a run does to the owner's mail: logged, capped, and safe to repeat after a crash."""

from collections.abc import Callable, Sequence
from datetime import datetime
from email.utils import format_datetime

from agent.core.channel import Attachment, StoredFile
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.inboxes.changes import Action, Change, ChangeLog, apply, plan
from agent.inboxes.folder import refusable
from agent.inboxes.inbox import Inboxes
from agent.inboxes.letters import Letter
from agent.inboxes.session import Locator, Session
from agent.text.strings import one_line

_LONGEST_SUBJECT = 120


class MailEditor:
    """`keys` is the run's, and names its log."""

    def __init__(self, inboxes: Inboxes, log: ChangeLog, load_file: Callable[[StoredFile], Attachment]) -> None:
        self._inboxes = inboxes
        self._log = log
        self._load_file = load_file

    def sort(self, keys: str, call_key: str, mails: Sequence[Locator], action: Action, name: str) -> dict[str, str]:
        """Returns why, for each id that could not be dealt with."""
        logged, failures = {change.key: change for change in self._log.of(keys)}, {}
        for account in dict.fromkeys(mail.account for mail in mails):
            with self._inboxes[account].session() as session:
                for mail in (each for each in mails if each.account == account):
                    try:
                        self._sort_one(session, keys, f"{call_key}:{mail.key}", logged, mail, action, name)
                    except InputError as error:
                        failures[mail.key] = str(error)
        return failures

    def _sort_one(
        self, session: Session, keys: str, key: str, logged: dict[str, Change], mail: Locator, action: Action, name: str
    ) -> None:
        # What a crash interrupted is finished from its record, since the mail no longer shows how it was before.
        for change in list(logged.values()):
            if change.key.startswith(key) and change.state == "begun":
                logged[change.key] = self._make(session, keys, change)
        head = session.locate(mail)
        if head is None:
            raise InputError("It has been moved or deleted.")
        changes = plan(session, head, action, name)
        self._check_cap(session.account, list(logged.values()), len(changes))
        for planned in changes:
            place = {"key": f"{key}:{len(logged)}", "number": len(logged)}
            change = planned.model_copy(update=place | {"subject": one_line(head.mail.subject, _LONGEST_SUBJECT)})
            logged[change.key] = change
            self._log.save(keys, change)
            logged[change.key] = self._make(session, keys, change)

    def _make(self, session: Session, keys: str, change: Change) -> Change:
        try:
            if not apply(session, change):
                raise InputError("It has been moved or deleted.")
        except InputError:
            self._log.save(keys, change.become("refused"))
            raise
        self._log.save(keys, change.become("done"))
        if change.kind == "move":
            self._inboxes.remember([change.mail.model_copy(update={"folder": change.value, "uid": 0})])
        return change.become("done")

    def draft(self, keys: str, key: str, letter: Letter, now: datetime, *, beside_others: bool) -> bool:
        """False when the mail has a draft answer already and `beside_others` does not allow a second."""
        message_id = f"<{stable_key(key, 'draft')}@{letter.sender.rpartition('@')[2]}>"
        head = f"From: {letter.sender}\r\nDate: {format_datetime(now)}\r\nMessage-ID: {message_id}\r\n"
        content, logged = head.encode() + letter.content(self._load_file), self._log.of(keys)
        with self._inboxes[letter.account].session() as session:
            folder = session.special("drafts", "Drafts")
            change = next((each for each in logged if each.key == key and each.state != "refused"), None)
            if change is None:
                if letter.answers and not beside_others and session.with_header(folder, "In-Reply-To", letter.answers):
                    return False
                self._check_cap(letter.account, logged, 1)
                mail = Locator(key="", account=letter.account, folder=folder, uid=0, size=0, message_id=message_id)
                subject = one_line(letter.subject, _LONGEST_SUBJECT)
                change = Change(key=key, number=len(logged), kind="draft", mail=mail, subject=subject, value=folder)
                self._log.save(keys, change)
            if change.state == "begun":
                self._append(session, keys, change, content, now)
        return True

    def _append(self, session: Session, keys: str, change: Change, content: bytes, now: datetime) -> None:
        folder, message_id = change.mail.folder, change.mail.message_id
        # After a crash it may be there already, and the owner may even have sent it or thrown it away.
        places = filter(None, (folder, session.roles.get("sent"), session.roles.get("trash")))
        if not any(session.with_header(name, "Message-ID", message_id) for name in places):
            try:
                with refusable("store the draft"):
                    session.client.append(folder, content, ["\\Draft", "\\Seen"], now)
            except InputError:
                self._log.save(keys, change.become("refused"))
                raise
        for stored in session.with_header(folder, "Message-ID", message_id)[:1]:
            change = change.model_copy(update={"mail": session.locator_of(stored)})
        self._log.save(keys, change.become("done"))

    def _check_cap(self, account: str, logged: Sequence[Change], more: int) -> None:
        cap = self._inboxes[account].account.max_changes
        if more and more + sum(change.mail.account == account for change in logged) > cap:
            raise InputError(f"A run may make {cap} changes to this mailbox at most. Tell the owner what is left.")
