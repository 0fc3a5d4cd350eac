"""The one place where Morrow's parts are put together, for the entry points. Nothing below them imports it.

Each module adds one layer to the one before. A part is imported and built when it is first used, so a command loads
only what it needs, and a vendor that is not configured is never loaded.
"""

from agent.wiring.listeners import ListenerParts


class Services(ListenerParts):
    """Every part: `Services(settings, enqueue, clock)`."""
