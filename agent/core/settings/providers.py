"""The services that run models: `[providers.NAME]`, and the presets that need no such section."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field

from agent.core.settings.fields import Names, Secret, Section, WebUrl

Api = Literal["anthropic", "openai"]
ANTHROPIC = "anthropic"
_ANTHROPIC_WEB_TOOLS = ("web_search_20250305", "web_fetch_20250910")


@dataclass(frozen=True)
class Preset:
    label: str
    base_url: str
    key_variable: str = ""  # empty for a server on the owner's own machine
    key_page: str = ""
    light: str = ""  # what `morrow init` suggests
    deep: str = ""
    api: Api = "openai"


PRESETS = {
    ANTHROPIC: Preset(
        "Claude",
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "https://platform.claude.com/settings/keys",
        light="claude-haiku-5-5",
        deep="claude-sonnet-5-6",
        api="anthropic",
    ),
    "openai": Preset(
        "OpenAI",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "https://platform.openai.com/api-keys",
        light="gpt-6-luna",
        deep="gpt-6-sol",
    ),
    "deepseek": Preset(
        "DeepSeek",
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        "https://platform.deepseek.com/api_keys",
        light="deepseek-v4-flash",
        deep="deepseek-v4-pro",
    ),
    "qwen": Preset(
        "Qwen",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        "https://bailian.console.aliyun.com",
        light="qwen-flash",
        deep="qwen-plus",
    ),
    "kimi": Preset(
        "Kimi",
        "https://api.moonshot.cn/v1",
        "MOONSHOT_API_KEY",
        "https://platform.moonshot.cn/console/api-keys",
        light="kimi-k2.6",
        deep="kimi-k2.6",
    ),
    "gemini": Preset(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "https://aistudio.google.com/apikey",
        light="gemini-3.5-flash-lite",
        deep="gemini-3.8-flash",
    ),
    "openrouter": Preset(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "https://openrouter.ai/keys",
        light="anthropic/claude-haiku-5.5",
        deep="anthropic/claude-sonnet-5.6",
    ),
    "ollama": Preset("Ollama", "http://127.0.0.1:11434/v1"),
    "llamacpp": Preset("llama.cpp", "http://127.0.0.1:8080/v1"),
}
KEY_VARIABLES = tuple(preset.key_variable for preset in PRESETS.values() if preset.key_variable)


class ProviderSection(Section):
    """Whatever is unset comes from the preset of the same name."""

    api: Api | None = None
    base_url: WebUrl = ""
    api_key: Secret = ""
    workspace_id: Annotated[str, Field(pattern=r"^[!-~]*$")] = ""
    free: bool | None = None
    context_tokens: Annotated[int, Field(ge=256)] | None = None
    web_tools: Names | None = None
    extra_body: dict[str, Any] = {}


@dataclass(frozen=True)
class ProviderSettings:
    """A provider's section over its preset."""

    name: str
    preset: str  # empty when it is none of them
    label: str
    api: Api
    base_url: str  # empty leaves Anthropic's to its SDK, which reads ANTHROPIC_BASE_URL
    api_key: str = field(repr=False)
    key_variable: str
    workspace_id: str
    free: bool
    context_tokens: int | None
    web_tools: tuple[str, ...]
    extra_body: Mapping[str, Any]

    @property
    def lacks_key(self) -> bool:
        return bool(self.key_variable) and not self.api_key

    @property
    def key_setting(self) -> str:
        return self.key_variable or f"providers.{self.name}.api_key"


@dataclass(frozen=True)
class ModelChoice:
    name: str  # as the settings spell it
    provider: ProviderSettings
    id: str  # as the provider knows it

    @property
    def full_name(self) -> str:
        return f"{self.provider.name}:{self.id}"


def provider_settings(name: str, section: ProviderSection, keys: Mapping[str, str]) -> ProviderSettings:
    """`keys` are the presets' variables. One is used only under its preset's own name, so never for another server."""
    preset = PRESETS.get(name)
    if preset is None and not section.base_url:
        raise ValueError(f"providers.{name}.base_url must be set, unless the name is one of {', '.join(PRESETS)}")
    host = urlsplit(section.base_url).hostname
    same_host = (key for key, each in PRESETS.items() if each.key_variable and urlsplit(each.base_url).hostname == host)
    api = section.api or (preset.api if preset else "openai")
    web_tools = section.web_tools if section.web_tools is not None else _ANTHROPIC_WEB_TOOLS * (name == ANTHROPIC)
    if not all(api == "anthropic" and re.fullmatch(r"web_(search|fetch)_\d{8}", tool) for tool in web_tools):
        raise ValueError(f"providers.{name}.web_tools takes Anthropic's names, such as {_ANTHROPIC_WEB_TOOLS[0]}")
    key_variable = preset.key_variable if preset else ""
    return ProviderSettings(
        name=name,
        preset=name if preset else next(same_host, ""),
        label=preset.label if preset else name,
        api=api,
        base_url=section.base_url or ("" if name == ANTHROPIC else PRESETS[name].base_url),
        api_key=section.api_key or keys.get(key_variable, ""),
        key_variable=key_variable,
        workspace_id=section.workspace_id,
        free=section.free if section.free is not None else preset is not None and not key_variable,
        context_tokens=section.context_tokens,
        web_tools=tuple(web_tools),
        extra_body=section.extra_body,
    )


def check_provider_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9_.-]{1,40}", name):
        raise ValueError("a provider's name is up to 40 letters, digits, dots, - or _")
    return name


def is_provider_variable(name: str) -> bool:
    """Whether an environment variable holds a provider's key or steers its SDK."""
    return name.upper().startswith(("ANTHROPIC_", "OPENAI_")) or name.upper() in KEY_VARIABLES
