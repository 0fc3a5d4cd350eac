"""A letter: one mail that Morrow means to send."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from agent.core.mailbox import Thread


class OutgoingMessage(BaseModel, frozen=True):
    key: str
    to: tuple[str, ...]
    subject: str
    body: str  # Markdown
    created: datetime
    thread: Thread | None = None
    run_id: str = ""  # empty on Morrow's own notices
    task: str = ""  # the task that wrote it, for whoever reads the answer
    event_id: str = ""  # re-read before a delayed send
    edition: str = ""
    exposed: bool = False
    approval: str = ""  # the code that this letter asks the owner for

    state: Literal["queued", "sent", "refused", "dropped", "unknown"] = "queued"
    draft_id: str = ""
    tried: datetime | None = None  # when a send last began
    error: str = ""

    @property
    def is_open(self) -> bool:
        return self.state == "queued"
