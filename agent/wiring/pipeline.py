"""The tick and its other steps."""

from agent.wiring.message_steps import MessageSteps


class PipelineParts(MessageSteps):
    pass
