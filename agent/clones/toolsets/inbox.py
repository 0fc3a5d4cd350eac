"""The `inbox` toolset: search, read and sort the owner's own mail."""

from dataclasses import replace

from agent.channels.mail.parse import Mail, parse_mail
from agent.clones.clone import Clone
from agent.clones.documents import document_result
from agent.clones.new_mail import NewMail
from agent.clones.tool import Result, tool
from agent.core.attachments import safe_name
from agent.core.channel import Attachment
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.inboxes import listing
from agent.inboxes.changes import Action
from agent.inboxes.editor import MailEditor
from agent.inboxes.folder import Head
from agent.inboxes.inbox import Inboxes
from agent.inboxes.one_time import hide_one_time
from agent.inboxes.query import read_query
from agent.inboxes.search import search, thread_of
from agent.inboxes.session import Session
from agent.text.catalog import reason
from agent.text.strings import shorten
from agent.workspace.folders import Workspaces

IDS_A_CALL = 100
_LONGEST_IN_THREAD = 20_000
_WORDS_ARE_LITERAL = (
    "Each word must be in the mail as written. Try fewer or shorter ones, with spaces between Chinese words too. "
    "To list mail, search for is:unread or newer_than:2d alone."
)


class InboxReading:
    def __init__(self, inboxes: Inboxes, new_mail: NewMail, workspaces: Workspaces, clock: Clock) -> None:
        self._workspaces = workspaces
        self._inboxes = inboxes
        self._new_mail = new_mail
        self._clock = clock

    @tool(reads="inbox", read_only=True, sensitive=True)
    def search_inbox(self, clone: Clone, query: str) -> str | Result:
        """Search the owner's own mail: words, from:, to:, subject:, after:, before:, in:FOLDER, account:, is:unread,
        is:unanswered (sent), is:new (since this task last looked)."""
        asked = read_query(query, self._clock(), clone.attempt.settings.zone)
        if asked.new and (asked.folder.lower() not in ("", "inbox") or asked.unanswered):
            raise InputError("is:new cannot be used with in: or is:unanswered.")
        account = asked.account or (self._new_mail.account_awaited(clone.attempt) if asked.new else "")
        lines, notes = [], []
        for inbox in self._inboxes.called(account):
            with inbox.session() as session:
                if asked.new:
                    found = self._new_mail.listed(clone.attempt, session, asked)
                elif len(self._inboxes) > 1 and not account and not session.knows_folder(asked.folder):
                    notes.append(f"{inbox.name} has no such folder.")
                    continue
                else:
                    found = search(session, asked, self._inboxes.is_automatic)
            self._inboxes.remember(list(map(session.locator_of, found.heads)))
            lines += [self._heading(clone, session, head) for head in found.heads]
            notes += [f"{inbox.name}: {note}" if len(self._inboxes) > 1 else note for note in listing.notes(found)]
        if not lines:
            nothing = "No new mail." if asked.new else "No mail matches."
            if any(term[0] == "TEXT" for term in asked.terms):  # or "unread mail" would pass for an empty inbox
                notes.append(_WORDS_ARE_LITERAL)
            return Result("\n".join((nothing, *notes)), outside_text=False)
        return "\n".join((*lines, *notes))

    @tool(reads="inbox", read_only=True, sensitive=True)
    async def read_inbox(
        self, clone: Clone, id: str, thread: bool = False, attachment: int = 0, part: str = ""
    ) -> str | Result:
        """Read one, its whole thread, or its nth attachment. It stays unread."""
        with self._inboxes.opened(id) as (session, head):
            if thread and not attachment:
                return self._thread(clone, session, head)
            mail = _parsed(session, head)
        if not attachment:
            return f"{self._heading(clone, session, head)}\n{listing.letter_text(head, mail, with_quotes=True)}"
        if not 1 <= attachment <= len(mail.attachments):
            raise InputError(f"That mail has {len(mail.attachments)} attachments.")
        file = mail.attachments[attachment - 1]
        try:
            result = await document_result(clone, file, part)
        except InputError as error:
            raise InputError(f"{error} {self._save(clone, head, file)}") from None
        shown = hide_one_time(result.text, mail.subject)
        # A file with a code in it stays out of the workspace, where it could be read as it is.
        return replace(result, text=f"{self._save(clone, head, file)}\n{shown}" if shown == result.text else shown)

    def _save(self, clone: Clone, head: Head, file: Attachment) -> str:
        """For code to work on, or to attach. It does not count as received, so its URLs are not shown to later runs."""
        path = f"inbox/{head.id}/{safe_name(file.name)}"
        try:
            self._workspaces.of(clone.run).write(path, file.content, exposed=True)
        except InputError as error:
            return f"[Not saved in the workspace: {error}]"
        return f"[Saved in the workspace as {path}]"

    def _thread(self, clone: Clone, session: Session, head: Head) -> str:
        found, parts = thread_of(session, head), []
        self._inboxes.remember(list(map(session.locator_of, found.heads)))
        for each in found.heads:
            try:  # only the first mail's quotes can hold what the others do not
                text = listing.letter_text(each, _parsed(session, each), with_quotes=each is found.heads[0])
            except InputError as error:
                text = f"(It cannot be read: {error})"
            parts.append(f"{self._heading(clone, session, each)}\n{shorten(text, _LONGEST_IN_THREAD)}")
        return "\n\n".join((*parts, *found.gaps))

    def _heading(self, clone: Clone, session: Session, head: Head) -> str:
        return listing.heading(
            head,
            clone.attempt.settings.zone,
            from_owner=self._inboxes.is_owners(head.mail.sender),
            automatic=self._inboxes.is_automatic(head),
            account=session.account if len(self._inboxes) > 1 else "",
        )


def _parsed(session: Session, head: Head) -> Mail:
    return parse_mail(session.open(head.folder).content(head.uid))


class InboxSorting:
    def __init__(self, inboxes: Inboxes, editor: MailEditor) -> None:
        self._inboxes = inboxes
        self._editor = editor

    @tool(reads="own", sensitive=True)
    def sort_inbox(self, clone: Clone, ids: list[str], action: Action, name: str = "") -> str:
        """name: the label or folder."""
        if not 1 <= len(ids) <= IDS_A_CALL:
            raise InputError(f"Give between 1 and {IDS_A_CALL} ids.")
        mails, run = list(dict.fromkeys(map(self._inboxes.locator, ids))), clone.run
        # Keyed by the call, so that a mail can be marked, unmarked and marked again. Repeating a call is harmless.
        key = stable_key(run.keys, "sort", clone.role.path, clone.call_id, action, name, *ids)

        def sort() -> str:
            failures = self._editor.sort(run.keys, key, mails, action, name)
            lines = [
                f"Not done for {', '.join(each for each, its in failures.items() if its == cause)}: {cause}"
                for cause in dict.fromkeys(failures.values())
            ]
            if len(failures) == len(mails):
                raise InputError("\n".join(lines))
            return "\n".join((f"Done for {len(mails) - len(failures)}.", *lines))

        return clone.attempt.once(key, "inbox", reason(f"accounts.asked_{action}", name=name[:80]), sort)
