"""Change the owner's mail, and change it back. Each change is recorded, with the state before it, before it is made."""

from typing import Literal

from pydantic import BaseModel, ValidationError

from agent.channels.imap.folders import INBOX
from agent.core.errors import InputError
from agent.core.run import RETENTION
from agent.inboxes.folder import Head, Refused, decoded_name, refusable
from agent.inboxes.labels import checked_label, keyword
from agent.inboxes.session import Locator, Session
from agent.store.connection import Store, Transaction
from agent.store.flags import milliseconds
from agent.text.catalog import Reason, reason

Action = Literal["archive", "move", "label", "unlabel", "read", "unread", "flag", "unflag"]
_FLAGS = {"read": "\\Seen", "unread": "\\Seen", "flag": "\\Flagged", "unflag": "\\Flagged"}
_GMAIL_INBOX = "\\Inbox"
_DESCRIBED = {"\\Seen": "read", "\\Flagged": "flag", _GMAIL_INBOX: "inbox"}


class Change(BaseModel, frozen=True):
    key: str = ""
    number: int = 0  # its place among the run's changes
    kind: Literal["flag", "label", "move", "draft"]  # "label" is Gmail's; a keyword is a flag
    mail: Locator  # as it lay before. A draft's has only its folder and Message-ID until it is made.
    subject: str = ""
    value: str = ""  # the flag, the label, or the folder that it goes to
    adds: bool = True
    state: Literal["begun", "done", "refused", "undone", "left"] = "begun"

    def become(self, state: Literal["done", "refused", "undone", "left"]) -> "Change":
        return self.model_copy(update={"state": state})

    @property
    def stands(self) -> bool:
        """It has been made, or may have been, and has not been taken back."""
        return self.state in ("begun", "done")

    @property
    def description(self) -> Reason:
        if self.kind in ("move", "draft"):
            return reason(f"accounts.change_{self.kind}", subject=self.subject, name=self.value)
        code = _DESCRIBED.get(self.value, "label")
        return reason(
            f"accounts.change_{code}_{'on' if self.adds else 'off'}",
            subject=self.subject,
            name=decoded_name(self.value),
        )


class ChangeLog:
    """By `Run.keys`, so that a run and its retries share one log and one cap."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, keys: str) -> list[Change]:
        """In the order in which they were made."""
        stored = map(_decoded, self._store.call("HVALS", f"inbox-changes:{keys}"))
        return sorted(filter(None, stored), key=lambda change: change.number)

    def save(self, keys: str, change: Change) -> None:
        def decide(transaction: Transaction) -> None:
            transaction.write("HSET", f"inbox-changes:{keys}", change.key, change.model_dump_json())
            transaction.write("PEXPIRE", f"inbox-changes:{keys}", milliseconds(RETENTION))

        self._store.transact(decide)


def _decoded(raw: str) -> Change | None:
    try:
        return Change.model_validate_json(raw)
    except ValidationError:
        return None


def plan(session: Session, head: Head, action: Action, name: str) -> list[Change]:
    """The changes that would bring it about: none if it is so already. Raises InputError if it cannot be."""
    if head.has("\\Draft") or head.folder == session.roles.get("drafts"):
        raise InputError("It is a draft, and drafts are left as they are.")
    if session.is_gmail:
        head = _in_all_mail(session, head)
    mail = session.locator_of(head)

    def set_to(kind: Literal["flag", "label"], value: str, adds: bool) -> list[Change]:
        return [] if head.has(value) == adds else [Change(kind=kind, mail=mail, value=value, adds=adds)]

    if action in _FLAGS:
        return set_to("flag", _FLAGS[action], action in ("read", "flag"))
    if action in ("label", "unlabel"):
        if session.is_gmail:
            return set_to("label", checked_label(name), action == "label")
        if not session.open(head.folder, writable=True).keeps_keywords:
            raise InputError("This server keeps no labels. Flag the mail, or move it to a folder.")
        return set_to("flag", keyword(checked_label(name)), action == "label")
    if session.is_gmail:  # a folder is a label, and the archive is whatever lacks the inbox's
        target = _destination(session, name) if action == "move" else ""
        is_label = target not in ("", INBOX, session.roles.get("all"))
        return (set_to("label", target, True) if is_label else []) + set_to("label", _GMAIL_INBOX, target == INBOX)
    if action == "archive" and head.folder != INBOX:
        in_inbox = session.find_in(INBOX, mail)  # it may have been listed by its copy in another folder
        if in_inbox is None:
            return []
        mail = session.locator_of(in_inbox)
    if not (session.client.has_capability("MOVE") or session.client.has_capability("UIDPLUS")):
        raise InputError("This server cannot move one mail without purging others, so nothing is moved on it.")
    target = _destination(session, name) if action == "move" else session.special("archive", "Archive")
    return [] if target == mail.folder else [Change(kind="move", mail=mail, value=target)]


def _destination(session: Session, name: str) -> str:
    folder = session.folder_called(name)
    if session.is_off_limits(folder):
        raise InputError("Mail is never moved to Trash, Spam, Drafts or Sent. Nothing of the owner's is deleted.")
    return folder


def _in_all_mail(session: Session, head: Head) -> Head:
    """In any other folder Gmail leaves that folder's own label out, and does not let it be taken off."""
    if "all" not in session.roles:
        raise InputError("Gmail hides All Mail from IMAP. The owner can show it under Settings, Labels.")
    found = session.find_in(session.roles["all"], session.locator_of(head))
    if found is None:
        raise InputError("It is in Spam or Trash, and is left there.")
    return found


def apply(session: Session, change: Change) -> bool:
    """Safe to repeat. False if the mail is no longer there."""
    if change.kind == "move":
        return _move(session, change.mail, change.mail.folder, change.value)
    return _store(session, change, adds=change.adds)


def revert(session: Session, change: Change) -> bool:
    """Safe to repeat. False if the owner has since moved, edited or deleted the mail, which is then left alone."""
    if change.kind == "move":
        return _move(session, change.mail, change.value, change.mail.folder)
    if change.kind != "draft":
        return _store(session, change, adds=not change.adds)
    folder = change.mail.folder
    drafts = session.with_header(folder, "Message-ID", change.mail.message_id) if session.has_folder(folder) else []
    untouched = [head for head in drafts if change.mail.key in ("", head.id)]
    return bool(untouched) and _move(
        session, session.locator_of(untouched[0]), folder, session.special("trash", "Trash")
    )


def _store(session: Session, change: Change, *, adds: bool) -> bool:
    head = session.locate(change.mail)
    if head is None:
        return False
    session.open(head.folder, writable=True)
    client = session.client
    if change.kind == "label":
        command = client.add_gmail_labels if adds else client.remove_gmail_labels
    else:
        command = client.add_flags if adds else client.remove_flags
    with refusable("label or mark it"):
        command([head.uid], [change.value], silent=True)
    return True


def _move(session: Session, mail: Locator, source: str, target: str) -> bool:
    if not session.has_folder(target):
        return False
    head = session.find_in(source, mail) if session.has_folder(source) else None
    if head is None:
        has_arrived = session.find_in(target, mail) is not None
        if has_arrived and source == mail.folder and session.has_folder(source):
            _finish_moving(session, mail)
        return has_arrived
    client = session.client
    with refusable("move it"):
        if client.has_capability("MOVE"):
            session.open(source, writable=True)
            client.move([head.uid], target)
            return True
        # What MOVE does, by hand. The original goes only once its copy has been seen.
        if not client.has_capability("UIDPLUS"):
            return False
        if session.find_in(target, mail) is None:
            session.open(source, writable=True)
            client.copy([head.uid], target)
            if session.find_in(target, mail) is None:
                raise Refused("The mail's copy cannot be found in that folder, so it stays where it is.")
        session.open(source, writable=True)
        client.add_flags([head.uid], ["\\Deleted"], silent=True)
        client.uid_expunge([head.uid])
    return True


def _finish_moving(session: Session, mail: Locator) -> None:
    """A crash may have left the original of a copied mail marked as deleted, and still in its folder."""
    if session.client.has_capability("MOVE") or not mail.uid:
        return
    for head in session.open(mail.folder, writable=True).heads([mail.uid]):
        if head.id == mail.key and head.has("\\Deleted"):
            session.client.uid_expunge([head.uid])
