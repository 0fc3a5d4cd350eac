"""The steps of the tick that read the calendar."""

from agent.wiring.watch import WatchParts


class CalendarSteps(WatchParts):
    pass
