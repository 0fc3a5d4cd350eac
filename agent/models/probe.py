"""Ask a model for one real tool call. A model that only talks would end every task `done` with nothing done.

The call is small and is not counted in the budget, since `morrow init` makes it before there is a ledger.
"""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.settings.providers import PRESETS, ModelChoice, ProviderSettings
from agent.models.availability import fix_for
from agent.models.connect import connect_provider
from agent.models.messages import Request, ToolSpec, UserMessage
from agent.models.metering import complete_in_time
from agent.models.prices import has_price
from agent.models.provider import AccountProblem, BadRequest, ProblemKind, Provider, TimedOut, Unavailable

_TOOL = ToolSpec(
    name="report_ready",
    description="Report that you are ready to work.",
    parameters={"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
)
_QUERY = UserMessage(text='Call report_ready with the word "morrow". Use no other tool, and write nothing else.')
_MAX_TOKENS = 2048  # room for thinking
_ROOMY_CONTEXT = 16_384
_PROBLEMS: dict[ProblemKind, str] = {
    "key": "{provider} does not accept the key",
    "credit": "The {provider} account has no credit, or has reached a limit",
    "model": "{provider} has no model {model}",
    "region": "{provider} forbids this request",
    "workspace": "{provider} needs a valid workspace id with this key",
    "web_tools": "{model} does not take the web tools that Morrow offers it",
}


@dataclass(frozen=True)
class Probe:
    kind: ProblemKind | Literal["unreachable", "request", "no_tool_call"] | None = None  # None when it made the call
    problem: str = ""
    fix: str = ""
    warnings: tuple[tuple[str, str], ...] = ()  # each with its fix


def probe(settings: Settings, model: ModelChoice, timeout: float) -> Probe:
    label, name, redact = model.provider.label, model.provider.name, Redactor(settings)
    if model.provider.lacks_key:
        return Probe("key", f"There is no {label} key.", fix_for("key", model).words("en"))
    try:
        return asyncio.run(_ask(settings, model, timeout))
    except AccountProblem as error:
        if error.kind == "key" and not model.provider.api_key:
            return Probe("key", f"{label} wants a key, and none is set.", fix_for("key", model).words("en"))
        problem = f"{_PROBLEMS[error.kind].format(provider=label, model=model.id)} ({redact(str(error)).strip()})."
        fix = fix_for(error.kind, model).words("en")
        if error.kind == "model" and may_lack_version(model.provider):
            fix += f" Or providers.{name}.base_url lacks its last part, which is usually /v1."
        return Probe(error.kind, problem, fix)
    except TimedOut:
        fix = "Try again. A local model may need longer to load: `morrow doctor --timeout 300`."
        return Probe("unreachable", f"{model.name} did not answer in {timeout:g} seconds.", fix)
    except Unavailable as error:
        fix = f"Check the network, that the server is running, and providers.{name}.base_url."
        return Probe("unreachable", f"{label} gave no usable answer: {error}.", fix)
    except BadRequest as error:
        fix = f"Choose a model that can call tools, or check [providers.{name}]."
        return Probe("request", f"{model.name} cannot drive Morrow. {redact(str(error))}", fix)


def may_lack_version(provider: ProviderSettings) -> bool:
    """A server answers 404 both to an unknown model and to an address without its /v1."""
    is_listed = provider.base_url in (preset.base_url for preset in PRESETS.values())
    return provider.api == "openai" and not is_listed and not re.search(r"[^/]/v\d", provider.base_url)


async def _ask(settings: Settings, model: ModelChoice, timeout: float) -> Probe:
    provider = connect_provider(model.provider)
    try:
        request = Request(tools=[_TOOL, *provider.hosted_tools(fetch=True)], messages=[_QUERY], max_tokens=_MAX_TOKENS)
        response = await complete_in_time(provider, model, request, timeout)
        retires = await _retirement(provider, model, timeout)
    finally:
        await provider.close()
    warnings = []
    if not has_price(model, settings) and not response.cost:
        fix = (
            f'Add [model.prices."{model.name}"] with input and output, in dollars for a million tokens. '
            f"If it costs nothing, set providers.{model.provider.name}.free = true."
        )
        warnings.append((f"{model.name} has no price, so the budget counts it as very expensive.", fix))
    if retires:
        warnings.append((f"{model.name} retires on {retires}.", "Choose its successor under [model]."))
    if response.context_tokens and response.context_tokens < _ROOMY_CONTEXT:
        fix = f"Start the server with at least {_ROOMY_CONTEXT:,}; for Ollama, set OLLAMA_CONTEXT_LENGTH."
        warnings.append((f"{model.name} has a context of only {response.context_tokens:,} tokens.", fix))
    reply = response.message
    if reply.stop == "tool_calls" and any(call.name == _TOOL.name and not call.unreadable for call in reply.calls):
        return Probe(warnings=tuple(warnings))
    problem = f"{model.name} cannot drive Morrow: asked for a tool call, it made none. Its tasks would do nothing."
    fix = "Choose a larger model that can call tools. llama.cpp also needs --jinja and a chat template that has tools."
    return Probe("no_tool_call", problem, fix, tuple(warnings))


async def _retirement(provider: Provider, model: ModelChoice, timeout: float) -> str:
    with suppress(TimeoutError):
        return await asyncio.wait_for(provider.retirement(model.id), timeout)
    return ""
