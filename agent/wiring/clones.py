"""Models, toolsets and the clone runner."""

from agent.wiring.pipeline import PipelineParts


class CloneParts(PipelineParts):
    pass
