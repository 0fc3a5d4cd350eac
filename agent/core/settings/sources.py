"""What Morrow reads: its memory, web pages and searches, the weather and the owner's phone."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from agent.core.settings.fields import Dollars, Names, Phrases, Seconds, Secret, Section, WebUrl


class Memory(Section):
    embedder: str = ""
    min_similarity: Annotated[float, Field(ge=0, le=1)] = 0.3

    @property
    def uses_provider(self) -> bool:
        """A local model goes by a name on its hub or by a folder, and neither has a colon before its first slash."""
        return ":" in self.embedder.replace("：", ":").partition("/")[0]


class Verify(Section):
    private_hosts: Names = []


class Search(Section):
    provider: Annotated[Literal["", "searxng", "tavily", "brave"], BeforeValidator(lambda name: str(name).lower())] = ""
    url: WebUrl = ""
    api_key: Secret = ""
    price_usd: Dollars | None = None
    timeout_seconds: Seconds = 20

    @model_validator(mode="after")
    def _complete(self) -> "Search":
        if not self.provider and (self.url or self.api_key):
            raise ValueError('set provider to "searxng", "tavily" or "brave"')
        if self.provider == "searxng" and not self.url:
            raise ValueError("SearXNG needs url, the address of your server")
        if self.provider in ("tavily", "brave") and not self.api_key:
            raise ValueError(f"{self.provider} needs api_key")
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise ValueError("api_key holds a character that no key has; paste it again")
        return self


class Weather(Section):
    url: WebUrl = "https://api.open-meteo.com/v1/forecast"


class Phone(Section):
    token: Secret = ""
    ride_focus: Phrases = ["Fitness", "骑行", "Cycling"]
