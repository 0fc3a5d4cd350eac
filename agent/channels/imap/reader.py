"""Lists, reads and marks a mailbox's mail by ids that do not depend on UIDs."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from imapclient import IMAPClient

from agent.channels.imap.connection import ImapConnection
from agent.channels.imap.folder import OpenFolder, Summary, size_in
from agent.channels.imap.folders import INBOX, Role, filing_folders, special_folders
from agent.channels.imap.index import MailIndex
from agent.channels.imap.search import matching_uids, parse_query
from agent.channels.mail.addresses import same_mailbox
from agent.channels.mail.parse import parse_headers
from agent.core.mailbox import Folder, Mark, RawMail

LOOKED_THROUGH = 5000  # a folder's newest mails, when one is not where it was last seen
_CACHED = 20_000


class ImapReader:
    def __init__(self, connection: ImapConnection, index: MailIndex) -> None:
        self._connection = connection
        self._index = index
        self._summaries: dict[tuple[str, int, int], Summary] = {}  # by folder, UIDVALIDITY and UID

    def unhandled(self, since: datetime, limit: int, sender: str = "") -> list[str]:
        with self._connection.session() as client:
            return _newest(self._unhandled(OpenFolder(client, INBOX), since, [sender] if sender else []), limit)

    def misfiled(self, since: datetime, senders: Sequence[str], limit: int) -> list[str]:
        return self._outside_inbox(since, senders, limit) if senders else []

    def _outside_inbox(self, since: datetime, senders: Sequence[str], limit: int) -> list[str]:
        with self._connection.session() as client:
            folders = (OpenFolder(client, name) for name in filing_folders(client))
            found = [each for folder in folders for each in self._unhandled(folder, since, senders)]
            # Gmail's All Mail holds the inbox too.
            in_inbox = self._unhandled(OpenFolder(client, INBOX), since, senders) if found else []
            return _newest(found, limit, without={each.id for each in in_inbox})

    def unread(self, limit: int) -> list[str]:
        with self._connection.session() as client:
            inbox = OpenFolder(client, INBOX)
            return _newest(self._summarise(inbox, inbox.search(["UNSEEN"])[:limit]), limit)

    def search(self, query: str, limit: int) -> list[str]:
        terms, found = parse_query(query), []
        with self._connection.session() as client:
            for folder in _every_folder(client, "sent"):
                found += self._summarise(folder, matching_uids(folder, terms)[:limit])
        return _newest(found, limit)

    def fetch(self, message_id: str) -> RawMail | None:
        with self._connection.session() as client:
            folder, copies = self._find(client, message_id)
            if folder is None or (content := folder.content(copies[0].uid)) is None:
                return None
            marks = frozenset[Mark]().union(*folder.marks([each.uid for each in copies]).values())
            place = _kind_of(client, folder.name)
        head = parse_headers(content)
        thread_id = self._index.thread_of(head.message_id or message_id, head.references)
        return RawMail(message_id, thread_id, copies[0].received, content, marks, place)

    def mark(self, message_ids: Sequence[str], *marks: Mark) -> None:
        with self._connection.session() as client:
            for message_id in message_ids:
                folder, copies = self._find(client, message_id)
                if folder:
                    folder.mark([each.uid for each in copies], marks)

    def _unhandled(self, folder: OpenFolder, since: datetime, senders: Sequence[str]) -> list[Summary]:
        # SINCE takes a date, in whatever zone the server uses. Some servers ignore criteria, so all are checked again.
        day = (since.astimezone(UTC) - timedelta(days=1)).date()
        marks = folder.marks(folder.search(["SINCE", day, *folder.not_handled]))
        uids = [uid for uid in marks if "handled" not in marks[uid]]
        return [
            each
            for each in self._summarise(folder, uids)
            if each.received >= since.replace(microsecond=0)
            and (not senders or any(same_mailbox(each.sender, sender) for sender in senders))
        ]

    def _summarise(self, folder: OpenFolder, uids: Sequence[int]) -> list[Summary]:
        if len(self._summaries) > _CACHED:
            self._summaries.clear()
        keys = [(folder.name, folder.uid_validity, uid) for uid in uids]
        for summary in folder.summaries([key[2] for key in keys if key not in self._summaries]):
            self._index.seen_at(summary.id, folder.name, summary.uid)
            self._summaries[folder.name, folder.uid_validity, summary.uid] = summary
        return [self._summaries[key] for key in keys if key in self._summaries]

    def _find(self, client: IMAPClient, message_id: str) -> tuple[OpenFolder | None, list[Summary]]:
        """The folder that holds a mail, and every copy of it there."""
        size = size_in(message_id)
        if size is None:
            return None, []
        name, uid = self._index.last_seen(message_id) or ("", 0)
        if name == INBOX or (name and client.folder_exists(name)):
            folder = OpenFolder(client, name)
            same_size = folder.search(["LARGER", max(size - 1, 0), "SMALLER", size + 1])[:LOOKED_THROUGH]
            if copies := self._copies(folder, list({uid, *same_size}), message_id):
                return folder, copies
        # Not every server can search by size, so a mail counts as gone only after this slower look.
        for folder in _every_folder(client, "sent", "trash"):
            if copies := self._copies(folder, folder.search([])[:LOOKED_THROUGH], message_id):
                self._index.seen_at(message_id, folder.name, copies[0].uid)
                return folder, copies
        return None, []

    def _copies(self, folder: OpenFolder, uids: Sequence[int], message_id: str) -> list[Summary]:
        same_size = [uid for uid, size in folder.sizes(uids).items() if size == size_in(message_id)]
        return [each for each in self._summarise(folder, same_size) if each.id == message_id]


def _every_folder(client: IMAPClient, *also: Role) -> Iterator[OpenFolder]:
    """Each that may hold received mail, the inbox first."""
    yield OpenFolder(client, INBOX)
    roles = special_folders(client)
    for name in (*filing_folders(client), *(roles[role] for role in also if role in roles)):
        yield OpenFolder(client, name)


def _kind_of(client: IMAPClient, name: str) -> Folder:
    return "inbox" if name == INBOX else "spam" if name == special_folders(client).get("spam") else "other"


def _newest(summaries: Iterable[Summary], limit: int, without: Iterable[str] = ()) -> list[str]:
    ordered = sorted(summaries, key=lambda each: (each.received, each.uid), reverse=True)
    left_out = set(without)
    return list(dict.fromkeys(each.id for each in ordered if each.id not in left_out))[: max(limit, 0)]
