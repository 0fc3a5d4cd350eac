"""What a model's tokens cost: the owner's price, else the genai-prices library's, else a deliberately high one."""

from datetime import UTC, datetime
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelPrice, TieredPrices

from agent.core.settings import Price, Settings
from agent.core.settings.providers import ModelChoice
from agent.models.provider import Usage

_MILLION = Decimal(1_000_000)
_A_SEARCH = Decimal("0.01")
_FREE = Price(input=Decimal(0), output=Decimal(0))
_UNKNOWN = Price(input=Decimal(15), output=Decimal(75))  # high, so that a cap still holds


def has_price(model: ModelChoice, settings: Settings) -> bool:
    return _price(model, 0, settings) is not _UNKNOWN


def cost_of(model: ModelChoice, usage: Usage, settings: Settings, stated: Decimal | None = None) -> Decimal:
    """`stated` is what the provider says that the call cost. Only the owner's own price comes before it."""
    if stated and _owners_price(model, settings) is None:
        return stated
    return _cost(_price(model, usage.prompt, settings), usage)


def worst_case(model: ModelChoice, largest: Usage, settings: Settings) -> tuple[Decimal, Decimal]:
    """The most that an input can cost, whether or not it is cached, and the price of each token of output."""
    tokens = largest.input + largest.cache_write
    price = _price(model, tokens, settings)
    uncached = Usage(input=tokens, cache_read=largest.cache_read, searches=largest.searches)
    return max(_cost(price, largest), _cost(price, uncached)), price.output / _MILLION


def _cost(price: Price, usage: Usage) -> Decimal:
    if price is _FREE:
        return Decimal(0)
    read = price.input / 10 if price.cache_read is None else price.cache_read
    write = price.input * Decimal("1.25") if price.cache_write is None else price.cache_write
    cost = usage.input * price.input + usage.output * price.output + usage.cache_read * read + usage.cache_write * write
    return cost / _MILLION + usage.searches * _A_SEARCH


def _price(model: ModelChoice, prompt_tokens: int, settings: Settings) -> Price:
    return _owners_price(model, settings) or _listed_price(model, prompt_tokens) or _UNKNOWN


def _owners_price(model: ModelChoice, settings: Settings) -> Price | None:
    prices = settings.model.prices  # the keys of settings are in lower case
    own = prices.get(model.full_name.lower()) or prices.get(model.id.lower())
    return own or (_FREE if model.provider.free else None)


def _listed_price(model: ModelChoice, prompt_tokens: int) -> Price | None:
    """The provider is always named: given none, the library would guess one from the model's id."""
    provider = model.provider
    listed_as = {"kimi": "moonshotai", "gemini": "google"}.get(provider.preset, provider.preset)
    try:
        _, listed = get_snapshot().find_provider_model(model.id, None, listed_as or None, provider.base_url)
    except LookupError:
        return None
    prices = listed.get_prices(datetime.now(UTC))  # some providers charge less at night
    plain = _rate(prices, "input_mtok", prompt_tokens) or Decimal(0)
    return Price(
        input=plain,
        output=_rate(prices, "output_mtok", prompt_tokens) or Decimal(0),
        cache_read=_rate(prices, "cache_read_mtok", prompt_tokens) or plain,
        cache_write=_rate(prices, "cache_write_mtok", prompt_tokens) or plain,
    )


def _rate(prices: ModelPrice, name: str, prompt_tokens: int) -> Decimal | None:
    rate: Decimal | TieredPrices | None = getattr(prices, name)
    if isinstance(rate, TieredPrices):  # a long prompt raises the price of the whole call
        return max([rate.base, *(tier.price for tier in rate.tiers if prompt_tokens > tier.start)])
    return rate
