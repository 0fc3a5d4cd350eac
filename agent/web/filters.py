"""What the templates may call: words, times and money, in the owner's language and zone."""

import re
from datetime import date, datetime
from decimal import Decimal
from functools import partial

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from werkzeug.local import LocalProxy

from agent.core.clock import Clock
from agent.core.settings import Settings
from agent.web.markdown import to_html
from agent.web.views.entries import title_of


def install_filters(environment: Environment, settings: Settings, now: Clock) -> None:
    translate = settings.translate

    def word(name: str, group: str = "") -> str:
        """A state, a trigger or a kind of effect. One that a later version stored is shown as it is."""
        try:
            return translate(f"page.word_{re.sub('[- ]', '_', f'{group} {name}'.strip().lower())}")
        except KeyError:
            return name

    def clock(moment: datetime) -> str:
        return f"{moment.astimezone(settings.zone):%H:%M}"

    def short_date(day: date) -> str:
        return translate("page.short_date", day=day)

    def long_date(day: date) -> str:
        words = translate("page.long_date", day=day, weekday=translate(f"page.weekday_{day.weekday()}"))
        is_this_year = day.year == settings.date_at(now()).year
        return words if is_this_year else translate("page.with_year", date=words, year=day.year)

    def moment(when: datetime) -> str:
        return f"{short_date(settings.date_at(when))} {clock(when)}"

    environment.undefined = StrictUndefined
    environment.trim_blocks = environment.lstrip_blocks = True
    for each in (word, clock, short_date, long_date, moment, dollars, with_code):
        environment.filters[each.__name__] = each
    environment.filters.update(markdown=to_html, date=settings.date_at, run_title=partial(title_of, settings=settings))
    environment.globals.update(
        t=translate,
        now=now,
        budget=LocalProxy(lambda: settings.spending),
        planning=settings.plan.enabled,
        flower_url=settings.web.flower_url,
        zone=LocalProxy(lambda: settings.zone.key),
    )


def dollars(amount: Decimal) -> str:
    return f"${amount:.4f}" if 0 < amount < Decimal("0.005") else f"${amount:,.2f}"


def with_code(text: str) -> Markup:
    """Plain text in which `backticks` mark a command."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in parts)
