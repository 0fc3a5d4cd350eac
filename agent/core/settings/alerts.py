"""Who hears of an outage."""

from agent.core.settings.fields import Section, Texts, WebUrl


class Alerts(Section):
    urls: Texts = []


class Heartbeat(Section):
    url: WebUrl = ""
