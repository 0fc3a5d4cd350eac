"""The steps of the tick that receive and deliver messages."""

from agent.wiring.calendar_steps import CalendarSteps


class MessageSteps(CalendarSteps):
    pass
