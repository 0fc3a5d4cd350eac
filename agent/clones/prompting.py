"""Prompts are files. A variable that is missing is an error."""

import secrets
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from agent.wiring import Services

_LANGUAGES = {"en": "English", "zh": "Chinese"}


@cache
def _templates() -> Environment:
    loader = PackageLoader("agent.clones", "prompts")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, auto_reload=False)
    environment.filters["outside"] = outside
    return environment


def compile_prompts() -> None:
    """Ahead of need, so that a worker's children share the result and no first run waits for it."""
    for name in _templates().list_templates():
        _templates().get_template(name)


def outside(text: str) -> str:
    """Fence other people's text with a tag that it cannot guess. A help to the model; the grant is the guard."""
    tag = f"outside-{secrets.token_hex(3)}"
    return f"<{tag}>\n{text}\n</{tag}>"


def render(name: str, services: Services, **values: object) -> str:
    """The clock belongs in a user turn only: a system prompt that changes is never cached."""
    settings = services.settings
    now = services.clock().astimezone(settings.zone)
    return (
        _templates()
        .get_template(f"{name}.md")
        .render(
            now=f"It is {now:%A %Y-%m-%d %H:%M} in {settings.owner.timezone} (UTC{now:%z}).",
            owner=settings.owner.emails[0],
            language=_LANGUAGES[settings.owner.language],
            **values,
        )
        .strip()
    )
