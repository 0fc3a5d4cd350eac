"""Which models are used, and what they may cost."""

from decimal import Decimal
from typing import Literal

from agent.core.settings.fields import Dollars, Phrases, Seconds, Section, WebUrl

Tier = Literal["light", "deep"]


class Price(Section):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class Model(Section):
    light: str = "claude-haiku-5-5"
    deep: str = "claude-sonnet-5-6"
    fallback: Phrases = []
    base_url: WebUrl = ""
    timeout_seconds: Seconds = 600
    prices: dict[str, Price] = {}


class Budget(Section):
    run_usd: Dollars = Decimal("1.5")
    daily_usd: Dollars = Decimal(3)
    monthly_usd: Dollars = Decimal(90)

    @property
    def background_usd(self) -> Decimal:
        """What planned tasks, follow-ups and outsiders' messages may use of a day."""
        return self.daily_usd * 2 / 3
