"""The watcher's way to the owner's channel."""

from agent.core.errors import Outage
from agent.core.outgoing import OutgoingMessage
from agent.messaging.notifier import Notifier
from agent.messaging.outbox import Outbox
from agent.store.table import Table
from agent.watch.state import AlertMessage


def send_alert(notifier: Notifier, outgoing: Table[OutgoingMessage], outbox: Outbox, alert: AlertMessage) -> bool:
    """True when it was taken. It is sent from here, since the worker that empties the outbox may be what is dead."""
    key = f"alert:{alert.key}"
    notifier.send(key, alert.title, alert.body)
    outgoing.change(key, lambda message: message.state == "dropped", state="queued")
    try:
        outbox.deliver(key, lambda message: True)
    except Outage:
        # Left queued, it would go out whenever the channel is back, however stale by then.
        return not outgoing.change(key, lambda message: message.is_open and not message.draft_id, state="dropped")
    return True
