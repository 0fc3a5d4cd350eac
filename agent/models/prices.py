"""What a model's tokens cost."""

from decimal import Decimal

from agent.core.settings import Price, Settings
from agent.models.provider import Usage

_MILLION = Decimal(1_000_000)
_A_SEARCH = Decimal("0.01")
_KNOWN = {
    "claude-haiku-5-5": Price(input=Decimal("0.1"), output=Decimal("0.5")),
    "claude-sonnet-5-6": Price(input=Decimal(2), output=Decimal(10), cache_read=Decimal("0.1")),
}
_UNKNOWN = Price(input=Decimal(15), output=Decimal(75))  # expensive, so that a cap still holds
_LONG_PROMPT = 100_000  # above it Haiku costs five times as much


def has_price(model: str, settings: Settings) -> bool:
    return model in settings.model.prices or model in _KNOWN


def cost_of(model: str, usage: Usage, settings: Settings, prompt_tokens: int | None = None) -> Decimal:
    """`prompt_tokens` chooses the rate of a model that charges more for a long prompt."""
    price = settings.model.prices.get(model) or _KNOWN.get(model, _UNKNOWN)
    is_long = price is _KNOWN["claude-haiku-5-5"] and (prompt_tokens or usage.prompt) > _LONG_PROMPT
    read = price.input / 10 if price.cache_read is None else price.cache_read
    write = price.input * Decimal("1.25") if price.cache_write is None else price.cache_write
    cost = usage.input * price.input + usage.output * price.output + usage.cache_read * read + usage.cache_write * write
    return cost * (5 if is_long else 1) / _MILLION + usage.searches * _A_SEARCH


def worst_case(model: str, largest: Usage, settings: Settings) -> tuple[Decimal, Decimal]:
    """The most that an input can cost, whether or not it is cached, and the price of each token of output."""
    tokens = largest.input + largest.cache_write
    uncached = Usage(input=tokens, cache_read=largest.cache_read, searches=largest.searches)
    fixed = max(cost_of(model, usage, settings, tokens) for usage in (largest, uncached))
    return fixed, cost_of(model, Usage(output=1), settings, tokens)
