"""One account's folders, while a connection to it is held."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from time import monotonic

from imapclient import IMAPClient
from pydantic import BaseModel

from agent.channels.imap.folders import INBOX, Role, create_folder, folder_names
from agent.core.errors import InputError
from agent.inboxes.folder import FIRST_SLICE, Criteria, Folder, Head, header_criteria, refusable
from agent.text.strings import one_line

MAX_FOLDERS = 200  # that one search covers
SEARCH_SECONDS = 30
EVERYWHERE = ("anywhere", "all")  # in place of a folder's name
_COPIES_CHECKED = 200  # some servers answer a search of headers with all of their mail
_BIN = re.compile(r"\b(?:trash|bin|deleted|junk|spam|papierkorb|corbeille|papelera)\b|删除|刪除|垃圾|废纸|回收站", re.I)
_ROLE_WORDS: dict[str, Role] = {
    **dict.fromkeys(("sent", "已发送"), "sent"),
    **dict.fromkeys(("draft", "drafts", "草稿", "草稿箱"), "drafts"),
    **dict.fromkeys(("spam", "junk", "垃圾邮件"), "spam"),
    **dict.fromkeys(("trash", "bin", "已删除"), "trash"),
    **dict.fromkeys(("archive", "归档"), "archive"),
}


class Locator(BaseModel, frozen=True):
    """Where a mail was last seen, and how to know it again."""

    key: str  # Head.id
    account: str
    folder: str
    uid: int
    size: int
    message_id: str = ""
    gmail_id: int = 0
    is_open: bool = False


class Session:
    def __init__(self, client: IMAPClient, account: str) -> None:
        self.client = client
        self.account = account
        self.is_gmail: bool = client.has_capability("X-GM-EXT-1")
        self.unsearched: list[str] = []  # folders whose older mail a search did not reach
        self._open: Folder | None = None
        self._deadline = monotonic() + SEARCH_SECONDS

    @cached_property
    def _listing(self) -> tuple[list[str], dict[Role, str]]:
        return folder_names(self.client)

    @property
    def roles(self) -> dict[Role, str]:
        return self._listing[1]

    def open(self, name: str, *, writable: bool = False, afresh: bool = False) -> Folder:
        if afresh or not (self._open and self._open.name == name and self._open.writable >= writable):
            self._open = None
            self._open = Folder(self.client, self.account, name, writable=writable)
        return self._open

    def special(self, role: Role, name_if_new: str) -> str:
        """Made if the server has none."""
        if role not in self.roles:
            with refusable(f"make the folder {name_if_new}"):
                self.roles[role] = create_folder(self.client, name_if_new)
            self._listing[0].append(self.roles[role])
        return self.roles[role]

    def has_folder(self, name: str) -> bool:
        return name in self._listing[0]

    def folder_called(self, given: str) -> str:
        """By its full name, its last part, or what it is for."""
        names, wanted = self._listing[0], given.strip().casefold()
        if wanted in ("inbox", "收件箱"):
            return INBOX
        if exact := [name for name in names if name.casefold() == wanted]:
            return exact[0]
        role = _ROLE_WORDS.get(wanted)
        if role and (special := self.roles.get(role) or (self.roles.get("all") if role == "archive" else None)):
            return special
        nested = [name for name in names if name.casefold().endswith((f"/{wanted}", f".{wanted}"))]
        if len(nested) == 1:
            return nested[0]
        raise InputError(f"There is no folder {given[:80]!r}. These exist: {one_line(', '.join(names), 2000)}")

    def knows_folder(self, given: str) -> bool:
        try:
            return given.lower() in ("", *EVERYWHERE) or bool(self.folder_called(given))
        except InputError:
            return False

    def is_off_limits(self, name: str) -> bool:
        """As a place to move mail to. A mailbox may have several bins, of which only one is marked as such."""
        roles: tuple[Role, ...] = ("trash", "spam", "drafts", "sent")
        special = [self.roles[role] for role in roles if role in self.roles]
        is_inside = any(name == each or name.startswith((f"{each}/", f"{each}.")) for each in special)
        return is_inside or bool(_BIN.search(name))

    def usual_folders(self) -> list[str]:
        """Everywhere but Spam, Trash and Drafts, the likeliest first."""
        roles = self.roles
        if self.is_gmail and "all" in roles:
            return [roles["all"]]
        left_out = {roles.get("spam"), roles.get("trash"), roles.get("drafts"), roles.get("all")}
        names = dict.fromkeys((INBOX, roles.get("sent"), roles.get("archive"), *self._listing[0]))
        return [name for name in names if name and name not in left_out]

    def every_folder(self) -> list[str]:
        rest = (self.roles.get("drafts"), self.roles.get("spam"), self.roles.get("trash"))
        return [*self.usual_folders(), *filter(None, rest)]

    def scan(
        self,
        names: Sequence[str],
        criteria: Criteria,
        keep: Callable[[Head], bool],
        limit: int,
        has_read_enough: Callable[[], bool] = lambda: False,
    ) -> list[Head]:
        """Up to `limit` from each folder, newest first. One that is not read to its end is named in `unsearched`."""

        def must_stop() -> bool:
            return monotonic() > self._deadline or has_read_enough()

        found: dict[str, Head] = {}
        for number, name in enumerate(names):
            if number >= MAX_FOLDERS or (number and monotonic() > self._deadline + SEARCH_SECONDS):
                self.unsearched.append(name)
            else:
                for head in islice(filter(keep, self._matching(name, criteria, must_stop)), limit):
                    found.setdefault(head.id, head)
        return sorted(found.values(), key=lambda head: head.received, reverse=True)

    def _matching(self, name: str, criteria: Criteria, must_stop: Callable[[], bool]) -> Iterator[Head]:
        if name == INBOX:
            folder = self.open(name, afresh=True)
        else:
            try:
                with refusable("open a folder"):
                    folder = self.open(name, afresh=True)
            except InputError:  # such as a shared one that this login may only list
                self.unsearched.append(name)
                return
        for positions in folder.slices():
            if positions[-1] != folder.count and must_stop():
                self.unsearched.append(name)
                return
            uids = folder.search_in(positions, criteria)
            for first in range(0, len(uids), FIRST_SLICE):
                if first and must_stop():
                    self.unsearched.append(name)
                    return
                yield from folder.heads(folder.newest_first(uids[first : first + FIRST_SLICE]))

    def locate(self, locator: Locator) -> Head | None:
        """Where the mail is now, though the owner may have moved it or the server renumbered it."""
        known = [locator.folder] if self.has_folder(locator.folder) else []
        names = dict.fromkeys((*known, *self.every_folder()))
        return next(filter(None, (self.find_in(name, locator) for name in islice(names, MAX_FOLDERS))), None)

    def find_in(self, name: str, locator: Locator) -> Head | None:
        heads = self.open(name).heads([locator.uid]) if name == locator.folder and locator.uid else ()
        if found := next((head for head in heads if head.id == locator.key and not head.has("\\Deleted")), None):
            return found
        folder = self.open(name, afresh=True)
        if locator.gmail_id:
            uids = folder.search(["X-GM-MSGID", locator.gmail_id])
        else:
            by_size = ["LARGER", max(locator.size - 1, 0), "SMALLER", locator.size + 1]
            criteria = header_criteria("Message-ID", locator.message_id) if locator.message_id else by_size
            # A mail that was moved is among the last that were put into its new folder.
            uids = [uid for positions in islice(folder.slices(), 2) for uid in folder.search_in(positions, criteria)]
        return next((head for head in folder.heads(uids[:_COPIES_CHECKED]) if head.id == locator.key), None)

    def with_header(self, name: str, header: str, message_id: str) -> list[Head]:
        """Among the folder's newest mails."""
        folder = self.open(name, afresh=True)
        criteria = header_criteria(header, message_id)
        uids: list[int] = []
        for positions in islice(folder.slices(), 1):
            # Other servers answer a search of headers with nothing, so the very newest are read in any case.
            uids = folder.search_in(positions[-10:], []) + folder.search_in(positions, criteria)[:_COPIES_CHECKED]
        return [head for head in folder.heads(list(set(uids))) if message_id in head.mail.header(header)]

    def locator_of(self, head: Head) -> Locator:
        return Locator(
            key=head.id,
            account=self.account,
            folder=head.folder,
            uid=head.uid,
            size=head.size,
            message_id=head.mail.message_id[:1000],
            gmail_id=head.gmail_id,
        )
