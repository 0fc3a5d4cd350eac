"""Settings, presets and prices."""

from decimal import Decimal
from pathlib import Path

import pytest

from agent.core.errors import InputError
from agent.core.home import settings_from
from agent.core.secrets import Redactor
from agent.core.settings.providers import PRESETS
from agent.models.prices import cost_of, has_price
from agent.models.provider import Usage

MILLION = Usage(input=50_000, output=1_000_000)


def load(environment=None, **sections):
    return settings_from(Path("/no/home"), {"owner": {"emails": "a@example.com"}, **sections}, environment or {})


def test_a_preset_needs_only_its_key():
    settings = load({"DEEPSEEK_API_KEY": "sk-deep-seek"}, model={"deep": "DeepSeek: deepseek-v4-pro"})
    (model,) = settings.models
    assert (model.id, model.provider.base_url) == ("deepseek-v4-pro", "https://api.deepseek.com")
    assert (model.provider.api_key, Redactor(settings)("sk-deep-seek")) == ("sk-deep-seek", "[secret]")
    assert "sk-deep-seek" not in repr(settings) + repr(model)


def test_a_key_can_come_from_the_environment_and_a_presets_never_goes_to_another_name():
    sections = {"providers": {"my-box": {"base_url": "https://api.openai.com/v1"}}, "model": {"deep": "my-box:m"}}
    assert load({"OPENAI_API_KEY": "sk-openai"}, **sections).models[0].provider.api_key == ""
    assert load({"MORROW_PROVIDERS__MY_BOX__API_KEY": "sk-box"}, **sections).models[0].provider.api_key == "sk-box"


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ({"deep": "ollama:qwen3:8b"}, ("ollama", "qwen3:8b")),
        ({"deep": "claude-opus-5"}, ("anthropic", "claude-opus-5")),
        ({"deep": "qwen:7b", "base_url": "http://box:11434"}, ("anthropic", "qwen:7b")),
        ({"deep": "smol:latest", "base_url": "http://box:11434"}, ("anthropic", "smol:latest")),
    ],
)
def test_a_name_is_split_at_its_first_colon_unless_an_older_home_meant_it_whole(model, expected):
    chosen = load(model=model).models[0]
    assert (chosen.provider.name, chosen.id) == expected


@pytest.mark.parametrize(
    ("sections", "named"),
    [
        ({"model": {"deep": "opnai:gpt"}}, "providers.opnai"),
        ({"model": {"fallback": ["openai:"]}}, "provider:model-id"),
        ({"providers": {"box": {"api": "openai"}}}, "providers.box.base_url"),
        ({"providers": {"box": {"api": "gemini"}}}, "providers.box.api"),
        ({"providers": {"openai": {"key": "x"}}}, "providers.openai.key is not a setting"),
        ({"providers": {"anthropic": {"web_tools": ["search"]}}}, "web_search_20250305"),
    ],
)
def test_a_mistake_is_named(sections, named):
    with pytest.raises(InputError, match=named):
        load(**sections)


def test_extra_fields_keep_their_case():
    settings = load(providers={"gemini": {"extra_body": {"topK": 1}}}, model={"deep": "gemini:m"})
    assert settings.models[0].provider.extra_body == {"topK": 1}


@pytest.mark.parametrize("name", [name for name, preset in PRESETS.items() if preset.deep and name != "qwen"])
def test_the_library_has_a_price_for_each_presets_models(name):
    settings = load()
    for model in (PRESETS[name].light, PRESETS[name].deep):
        assert 0 < cost_of(settings.resolve_model(f"{name}:{model}"), MILLION, settings) < 20


def test_a_model_on_an_unknown_server_does_not_get_its_namesakes_price():
    settings = load(providers={"box": {"base_url": "http://box/v1"}}, model={"deep": "box:gpt-6-luna"})
    assert not has_price(settings.models[0], settings)
    assert cost_of(settings.models[0], MILLION, settings) > 75


def test_the_owners_price_comes_first_whatever_its_case():
    settings = load(model={"deep": "ollama:Qwen3", "prices": {"ollama:Qwen3": {"input": 0, "output": 1}}})
    assert cost_of(settings.models[0], MILLION, settings) == 1


def test_a_long_prompt_gets_the_higher_rate():
    settings = load()
    haiku = settings.resolve_model("claude-haiku-5-5")
    assert [cost_of(haiku, Usage(input=n), settings) for n in (100_000, 200_000)] == [Decimal("0.01"), Decimal("0.1")]
