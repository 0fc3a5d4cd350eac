"""What executes, retries and explains a run."""

from agent.wiring.agenda import AgendaParts


class RunParts(AgendaParts):
    pass
