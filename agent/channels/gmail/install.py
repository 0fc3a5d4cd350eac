"""With a built-in calendar, the name of an empty label says which install holds the mailbox."""

from agent.channels.gmail.labels import Label, list_labels
from agent.core.install import FOLDER_PREFIX, ServerView, server_time
from agent.google.session import GoogleSession, Identified


class InstallLabel:
    def __init__(self, session: GoogleSession) -> None:
        self._session = session

    def view(self) -> ServerView:
        label = self._find()
        return ServerView(label.name.removeprefix(FOLDER_PREFIX) if label else "", server_time(self._session.last_date))

    def last_view(self) -> None:
        return None

    def record_install(self, name: str) -> None:
        labels, body = self._session.resource("gmail.users.labels"), {"name": FOLDER_PREFIX + name}
        if label := self._find():
            request = labels.patch(userId="me", id=label.id, body=body)
        else:
            request = labels.create(userId="me", body=body | {"labelListVisibility": "labelHide"})
        self._session.call(request, Identified, repeatable=False)

    def _find(self) -> Label | None:
        """Two installs that first start together may each make one. All then go by the one with the lowest id."""
        labels = list_labels(self._session)
        ours = (label for label in labels if label.name.startswith(FOLDER_PREFIX))
        return min(ours, key=lambda label: label.id, default=None)
