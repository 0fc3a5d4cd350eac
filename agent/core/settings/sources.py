"""What Morrow reads: its memory, web pages, the weather and the owner's phone."""

from agent.core.settings.fields import Names, Phrases, Secret, Section, WebUrl


class Memory(Section):
    embedder: str = ""


class Verify(Section):
    private_hosts: Names = []


class Weather(Section):
    url: WebUrl = "https://api.open-meteo.com/v1/forecast"


class Phone(Section):
    token: Secret = ""
    ride_focus: Phrases = ["Fitness", "骑行", "Cycling"]
