"""The doctor's checks of Claude, the MCP servers and the alert routes. Asking about a model costs nothing."""

import asyncio
from contextlib import suppress

from agent.admin.alerts import is_alert_route, send_test_alert
from agent.admin.doctor.findings import Findings, fault, ok, warning
from agent.core.errors import InputError, Outage
from agent.core.settings import McpServer, Settings
from agent.store.vitals import Vitals

_KEY_SECONDS = 15


def _ask_about(model: str, settings: Settings, timeout: float) -> tuple[int, str]:
    """The HTTP status, which is 0 for no answer, and the day on which the model retires if one is set."""
    import anthropic

    url = settings.model.base_url or None
    try:
        with anthropic.Anthropic(api_key=settings.api_key, base_url=url, max_retries=0, timeout=timeout) as client:
            return 200, str(getattr(client.models.retrieve(model), "retires_at", None) or "")[:10]
    except anthropic.APIError as error:
        return getattr(error, "status_code", 0), ""


def is_key_refused(settings: Settings) -> bool:
    return _ask_about(settings.model.deep, settings, _KEY_SECONDS)[0] == 401


def models(settings: Settings, vitals: Vitals, timeout: float) -> Findings:
    from agent.models.prices import has_price

    new_key = "Run `morrow init --api-key KEY`, or set ANTHROPIC_API_KEY in the home's .env."
    if not settings.api_key:
        yield fault("There is no Claude key.", new_key)
        return
    for tier, model in (("light", settings.model.light), ("deep", settings.model.deep)):
        status, retires = _ask_about(model, settings, timeout)
        if status in (401, 403):
            yield fault("Claude does not accept the key.", new_key)
            return
        if status == 404:
            yield fault(f"Claude has no model {model}.", f"Correct model.{tier}.")
        elif status != 200:
            yield fault(
                f"Claude gave no usable answer ({status or 'unreachable'}).", "Check the network and model.base_url."
            )
            return
        elif not has_price(model, settings):
            fix = f'Add [model.prices."{model}"] with input and output, in dollars for a million tokens.'
            yield warning(f"{model} has no price, so the budget counts it as very dear.", fix)
        elif not retires:
            yield ok(f"{model} is there, and its price is known.")
        if retires:
            yield warning(f"{model} retires on {retires}.", f"Choose its successor in model.{tier}.")
    with suppress(Outage):  # only a paid call shows that the credit has run out
        if refusal := vitals.holding_off("model"):
            yield warning(f"Claude refused the last call: {refusal.value}", "Check the key and the account's credit.")


def mcp_server(name: str, server: McpServer, timeout: float) -> Findings:
    from agent.clones.mcp.client import connect

    async def count() -> int:
        async with asyncio.timeout(2 * timeout), connect({name: server}) as tools:
            return len(tools)

    try:
        yield ok(f"It offers {asyncio.run(count())} tools.")
    except InputError as error:
        yield fault(str(error), f"Check [mcp.{name}] in morrow.toml.")
    except TimeoutError:
        yield fault(f"It listed no tools in {2 * timeout:g} seconds.", "Try it by hand, or a longer --timeout.")


def alerts(settings: Settings, *, send: bool) -> Findings:
    if not settings.alerts.urls:
        yield warning("No route: when mail is broken, Morrow cannot tell you.", "Run `morrow init --alert URL`.")
    if not settings.heartbeat.url:  # never pinged from here: a ping says that Morrow is healthy
        yield warning("No heartbeat: if this machine dies, nothing tells you.", "Run `morrow init --heartbeat URL`.")
    for number, url in enumerate(settings.alerts.urls, 1):
        if not is_alert_route(url):
            yield fault(
                f"Route {number} is not an Apprise URL.", "Correct it in alerts.urls: ntfys://ntfy.sh/your-topic."
            )
        elif not send:
            yield ok(f"Route {number} is well formed. --alert sends a test.")
        elif send_test_alert(url, settings):
            yield ok(f"Route {number} took a test alert.")
        else:
            yield fault(f"Route {number} did not take a test alert.", "Check its address and token in alerts.urls.")
