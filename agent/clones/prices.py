"""What a call may cost at worst, and what it did cost."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from agent.core.settings import Price, Settings

_MILLION = Decimal(1_000_000)
_A_SEARCH = Decimal("0.01")
_KNOWN = {
    "claude-haiku-5-5": Price(input=Decimal("0.1"), output=Decimal("0.5")),
    "claude-sonnet-5-6": Price(input=Decimal(2), output=Decimal(10), cache_read=Decimal("0.1")),
}
_UNKNOWN = Price(input=Decimal(15), output=Decimal(75))  # dear, so that a cap still holds
_LONG_PROMPT = 100_000  # above it Haiku costs five times as much
_BYTES_A_TOKEN = 2  # prose has about four, Chinese about three
_TOKENS_AN_IMAGE = 5000
_TOKENS_A_SEARCH = 6000  # an estimate: the API sets no bound
_TOKENS_OF_FRAMING = 600


def has_price(model: str, settings: Settings) -> bool:
    return model in settings.model.prices or model in _KNOWN


def _price(model: str, prompt_tokens: int, settings: Settings) -> tuple[Decimal, Decimal, Decimal, Decimal]:
    """Dollars a token: in, out, cache read, cache write."""
    price = settings.model.prices.get(model) or _KNOWN.get(model, _UNKNOWN)
    scale = (5 if price is _KNOWN["claude-haiku-5-5"] and prompt_tokens > _LONG_PROMPT else 1) / _MILLION
    read = price.input / 10 if price.cache_read is None else price.cache_read
    write = price.input * Decimal("1.25") if price.cache_write is None else price.cache_write
    return price.input * scale, price.output * scale, read * scale, write * scale


def worst_case(request: Mapping[str, Any], settings: Settings) -> tuple[Decimal, Decimal]:
    """The most that the request's input can cost, and the price of each token of output."""
    tokens, searches = _TOKENS_OF_FRAMING + _tokens(request), 0
    for tool in request.get("tools", ()):
        if tool["name"] == "web_search":
            searches = tool["max_uses"]
        tokens += tool.get("max_uses", 0) * tool.get("max_content_tokens", _TOKENS_A_SEARCH)
    plain, output, read, write = _price(request["model"], tokens, settings)
    rereads = sum(tool.get("max_uses", 0) for tool in request.get("tools", ()))  # the model goes on after each use
    return tokens * (max(plain, write) + rereads * read) + searches * _A_SEARCH, output


def _tokens(request: Mapping[str, Any]) -> int:
    images = [
        part["source"]["data"]
        for message in request["messages"]
        for block in message["content"]
        if isinstance(block, dict) and block["type"] == "tool_result" and isinstance(block["content"], list)
        for part in block["content"]
        if part["type"] == "image"
    ]
    size = len(json.dumps(request, ensure_ascii=False).encode(errors="replace")) - sum(map(len, images))
    return size // _BYTES_A_TOKEN + len(images) * _TOKENS_AN_IMAGE


def tokens_in(usage: Mapping[str, Any]) -> tuple[int, int, int]:
    """Uncached, read from the cache, written to it."""
    plain, read, write = (
        usage.get(name) or 0 for name in ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    )
    return plain, read, write


def cost_of(model: str, usage: Mapping[str, Any], settings: Settings) -> Decimal:
    plain, read, write = tokens_in(usage)
    price_in, price_out, price_read, price_write = _price(model, plain + read + write, settings)
    output: int = usage.get("output_tokens") or 0
    searches: int = (usage.get("server_tool_use") or {}).get("web_search_requests") or 0
    return plain * price_in + output * price_out + read * price_read + write * price_write + searches * _A_SEARCH
