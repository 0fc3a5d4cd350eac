"""Prompts are template files. A variable that is missing is an error."""

import secrets
from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from agent.core.clock import Clock
from agent.core.settings import Settings
from agent.policy.exposure import RUN_WRITTEN

_LANGUAGES = {"en": "English", "zh": "Chinese"}


class Prompts:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock

    def render(self, name: str, **values: object) -> str:
        """`now` belongs in a user turn only: a system prompt that changes is never cached."""
        owner, now = self._settings.owner, self._clock().astimezone(self._settings.zone)
        text = (
            _templates()
            .get_template(f"{name}.md")
            .render(
                now=f"It is {now:%A %Y-%m-%d %H:%M} in {now.tzinfo} (UTC{now:%z}).{self._travel()}",
                owner=next(iter(owner.emails), ""),
                language=_LANGUAGES[self._settings.language],
                **values,
            )
        )
        return text.strip()

    def _travel(self) -> str:
        settings = self._settings
        trips = [f"in {trip.timezone} from {trip.first} through {trip.last}" for trip in settings.trips]
        where = f" The owner is {', '.join(trips)}, and otherwise in {settings.owner.timezone}."
        return f"{where} A time with no offset is theirs on its day." if trips else ""


def fence(text: str, kind: str = "outside") -> str:
    """Wrap outside text in a tag that it cannot guess. This only helps the model; the grant is what protects."""
    tag = f"{kind}-{secrets.token_hex(3)}"
    return f"<{tag}>\n{text}\n</{tag}>"


def compile_prompts() -> None:
    """Before a worker forks, so that its children share the result and no first run waits for it."""
    for name in _templates().list_templates():
        _templates().get_template(name)


@cache
def _templates() -> Environment:
    loader = PackageLoader("agent.clones", "prompts")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, auto_reload=False)
    environment.filters["outside"] = fence
    environment.filters["run_written"] = partial(fence, kind=RUN_WRITTEN)
    return environment
