"""Choose the model, take its key, and see that it can drive Morrow."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agent.admin import terminal
from agent.admin.settings_files import SettingsDraft
from agent.admin.terminal import show
from agent.core.errors import InputError
from agent.core.home import read_saved_variables
from agent.core.settings.providers import ANTHROPIC, PRESETS, ModelChoice, ProviderSettings
from agent.models.probe import Probe, may_lack_version, probe

_CUSTOM = "custom"  # the name of a provider that is given only by its URL
_PROBE_SECONDS = 120  # a local model may have to be loaded first


@dataclass(frozen=True)
class ModelFlags:
    provider: str = ""
    base_url: str = ""
    deep: str = ""
    light: str = ""
    api_key: str = ""
    check: bool = True


def set_up_model(draft: SettingsDraft, flags: ModelFlags) -> None:
    """A home whose model and keys are in place is left alone, and no call is made."""
    before = draft.settings()
    flags = _with_provider(draft, flags)
    if flags.provider:
        _choose(draft, flags)
    else:
        _set_models(draft, _deep(draft).provider.name, flags.deep, flags.light)
    saved_key = _take_keys(draft, flags.api_key)
    if draft.is_new or saved_key or draft.settings().models != before.models:
        for model in draft.settings().models:
            _try_model(draft, model.name, strict=flags.check, may_ask=terminal.has_terminal() and not flags.api_key)


def _with_provider(draft: SettingsDraft, flags: ModelFlags) -> ModelFlags:
    """The flags with the provider filled in. It stays empty when the settings' own is meant."""
    named, _, model_id = flags.deep.partition(":")
    if flags.provider or flags.base_url:
        return _named(flags, flags.provider or _CUSTOM)
    if model_id and named in PRESETS:
        return replace(flags, provider=named, deep=model_id)
    if not draft.is_new or draft.has("model", "deep") or flags.api_key.startswith("sk-ant-"):
        return flags
    with_key = next((name for name, preset in PRESETS.items() if draft.variable(preset.key_variable)), "")
    if not terminal.has_terminal():
        if not (flags.api_key or with_key):
            raise InputError("Name a model with --provider and --api-key, or run this in a terminal.")
        return replace(flags, provider=ANTHROPIC if flags.api_key else with_key)
    show("Morrow needs a model. Choose its provider, or give the URL of any OpenAI-compatible API.\n")
    show(*(f"  {name:<11} {preset.label}" for name, preset in PRESETS.items()), "")
    answers: list[ModelFlags] = []
    terminal.ask("Provider", lambda answer: answers.append(_named(flags, answer)), default=with_key or ANTHROPIC)
    return answers[0]


def _named(flags: ModelFlags, given: str) -> ModelFlags:
    if "://" in given:
        return replace(flags, provider=_CUSTOM, base_url=given)
    name = {preset.label.lower(): name for name, preset in PRESETS.items()}.get(given.lower(), given.lower())
    if name not in PRESETS and not flags.base_url:
        raise InputError(f"{given[:40]!r} is not a URL with http:// or https://, or one of {', '.join(PRESETS)}.")
    return replace(flags, provider=name)


def _choose(draft: SettingsDraft, flags: ModelFlags) -> None:
    name, preset = flags.provider, PRESETS.get(flags.provider)
    if flags.base_url:
        url = draft.checked("model", "base_url", flags.base_url, "--base-url")
        url = url.rstrip("/").removesuffix("/chat/completions")
        is_new_server = name not in (known := draft.settings().providers) or known[name].base_url != url
        draft.put("providers", name, "base_url", value=url)
        if is_new_server and not preset:
            draft.put_secret("providers", name, "api_key", value="")  # the old server's key must not go to this one
            if not flags.api_key and terminal.has_terminal():
                question = "API key (not shown; Enter if it needs none)"
                terminal.ask(question, lambda key: _set_key(draft, name, key) if key else None, default="", hidden=True)
    deep = terminal.required(flags.deep or (preset.deep if preset else ""), "Model id", "the model's id with --model")
    draft.put("model", "light", value=None)
    _set_models(draft, name, deep, flags.light or (preset.light if preset and not flags.base_url else ""))


def _set_models(draft: SettingsDraft, provider: str, deep: str, light: str) -> None:
    for tier, model_id in (("deep", deep), ("light", light)):
        if model_id:
            draft.put("model", tier, value=f"{provider}:{model_id.removeprefix(f'{provider}:')}")


def _take_keys(draft: SettingsDraft, given: str) -> bool:
    """`given` is for the deep model's provider. Returns whether any key was new to the home."""
    saved, deep, taken = read_saved_variables(draft.home), _deep(draft).provider.name, False
    for name, provider in {model.provider.name: model.provider for model in draft.settings().models}.items():
        # A key in this shell is saved, since Morrow will later be started from another.
        in_shell = "" if provider.key_variable in saved else draft.variable(provider.key_variable)
        if key := (given if name == deep else "") or in_shell:
            _set_key(draft, name, key)
        elif provider.lacks_key:
            _ask_for_key(draft, provider)
        else:
            continue
        taken = True
    return taken


def _ask_for_key(draft: SettingsDraft, provider: ProviderSettings) -> None:
    if not terminal.has_terminal():
        raise InputError(
            f"Give the {provider.label} key with --api-key or in {provider.key_variable}, or run this in a terminal."
        )
    page = f", from {PRESETS[provider.name].key_page}" if provider.key_variable else ""
    question = f"Your {provider.label} API key{page} (not shown)"
    terminal.ask(question, lambda key: _set_key(draft, provider.name, key), hidden=True)


def _set_key(draft: SettingsDraft, provider: str, key: str) -> None:
    key = key.strip().strip("\"'“”")
    if not (key and key.isascii() and key.isprintable()) or " " in key:
        raise InputError("That is not an API key: a key has no spaces. Copy it again.")
    variable = PRESETS[provider].key_variable if provider in PRESETS else ""
    if variable and not draft.has(f"providers__{provider}", "api_key"):
        draft.put("providers", provider, "api_key", value=None)
        draft.set_secret(variable, key)
    else:
        draft.put_secret("providers", provider, "api_key", value=key)


def _try_model(draft: SettingsDraft, name: str, *, strict: bool, may_ask: bool) -> None:
    def ask() -> Probe:
        settings = draft.settings()
        return probe(settings, settings.resolve_model(name), _PROBE_SECONDS)

    provider = draft.settings().resolve_model(name).provider
    show(f"Asking {name} for a tool call...")
    result = ask()
    if result.kind == "model" and may_lack_version(provider):
        result = _try_with_version(draft, provider, ask) or result
    while result.kind == "key" and may_ask:
        show(f"{provider.label} does not accept that key.")
        _ask_for_key(draft, provider)
        result = ask()
    if result.kind == "web_tools":
        show(f"{result.problem} They are turned off, in providers.{provider.name}.web_tools.")
        draft.put("providers", provider.name, "web_tools", value=[])
        result = ask()
    if result.kind == "key" and not draft.settings().resolve_model(name).provider.api_key:
        raise InputError(f"{result.problem} Give it with --api-key.")
    if result.kind == "key":
        raise InputError(f"{provider.label} does not accept that key. Copy it again, or make a new one.")
    # These two pass with no change to the settings, so they do not stop the set-up.
    may_pass = result.kind == "credit" or (result.kind == "unreachable" and provider.key_variable)
    # A script has nobody to choose another model, so it is told and goes on.
    may_pass = may_pass or (result.kind == "no_tool_call" and not terminal.has_terminal())
    if result.kind and strict and not may_pass:
        raise InputError(f"{result.problem} {result.fix}\nNothing was saved. --no-check keeps this model anyway.")
    show(f"{result.problem} {result.fix}" if result.kind else "It made the call.")
    for warning, fix in result.warnings:
        show(f"{warning} {fix}")


def _try_with_version(draft: SettingsDraft, provider: ProviderSettings, ask: Callable[[], Probe]) -> Probe | None:
    """Local servers print their address without /v1. None if adding it does not help."""
    url = f"{provider.base_url.rstrip('/')}/v1"
    draft.put("providers", provider.name, "base_url", value=url)
    if (result := ask()).kind in ("model", "unreachable"):
        draft.put("providers", provider.name, "base_url", value=provider.base_url)
        return None
    show(f"Its API is at {url}.")
    return result


def _deep(draft: SettingsDraft) -> ModelChoice:
    return draft.settings().models_for("deep")[0]
