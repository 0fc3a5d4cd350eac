"""The page's words for states, times and money, in the owner's language and zone."""

from datetime import date, datetime
from decimal import Decimal

from jinja2 import Environment, StrictUndefined

from agent.core.clock import Clock
from agent.core.settings import Settings


def install_filters(environment: Environment, settings: Settings, now: Clock) -> None:
    translate = settings.translate

    def word(name: str) -> str:
        return translate(f"page.word_{name.replace('-', '_')}")

    def clock(moment: datetime) -> str:
        return f"{moment.astimezone(settings.zone):%H:%M}"

    def short_date(day: date) -> str:
        return translate("page.short_date", day=day)

    def long_date(day: date) -> str:
        return translate("page.long_date", day=day, weekday=translate(f"page.weekday_{day.weekday()}"))

    def moment(when: datetime) -> str:
        return f"{short_date(when.astimezone(settings.zone).date())} {clock(when)}"

    def dollars(amount: Decimal) -> str:
        return f"${amount:.4f}" if 0 < amount < Decimal("0.005") else f"${amount:,.2f}"

    environment.undefined = StrictUndefined
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update({each.__name__: each for each in (word, clock, short_date, long_date, moment, dollars)})
    environment.globals.update(
        t=translate,
        now=now,
        budget=settings.budget,
        planning=settings.plan.enabled,
        flower_url=settings.web.flower_url,
        zone=settings.owner.timezone,
    )
