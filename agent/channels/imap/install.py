"""With a built-in calendar, the name of an empty folder says which install holds the mailbox."""

from imapclient import IMAPClient

from agent.channels.imap.connection import ImapConnection
from agent.channels.imap.folders import create_folder
from agent.channels.imap.server import Server
from agent.core.install import FOLDER_PREFIX, ServerView
from agent.core.settings.mail import MailServers


class InstallFolder:
    """IMAP has no way to ask for the time, so the clock stays unchecked."""

    def __init__(self, settings: MailServers) -> None:
        self._connection = ImapConnection(Server.at(settings.imap_url, settings))

    def view(self) -> ServerView:
        with self._connection.session() as client:
            return ServerView(next(iter(_folders(client)), "").rpartition(FOLDER_PREFIX)[2])

    def last_view(self) -> None:
        return None

    def record_install(self, name: str) -> None:
        with self._connection.session() as client:
            folders = _folders(client)
            if not folders:
                client.unsubscribe_folder(create_folder(client, FOLDER_PREFIX + name))
                return
            # Two installs that first start together may each make one. Renaming the spare keeps whatever is in it.
            for spare in folders[1:]:
                client.rename_folder(spare, spare.replace(FOLDER_PREFIX, "morrow-unused-"))
            client.rename_folder(folders[0], folders[0].rpartition(FOLDER_PREFIX)[0] + FOLDER_PREFIX + name)


def _folders(client: IMAPClient) -> list[str]:
    return sorted(name for _, _, name in client.list_folders(pattern=f"*{FOLDER_PREFIX}*"))
