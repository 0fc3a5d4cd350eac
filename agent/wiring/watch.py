"""Health, status and the watcher."""

from agent.wiring.runs import RunParts


class WatchParts(RunParts):
    pass
