"""The end of `morrow init`: what a day like the first plan would cost."""

import re

from agent.core.run import Run
from agent.core.settings import Settings
from agent.models.prices import cost_of
from agent.models.provider import Usage

# An assumption, not a measurement: a few turns, with a search or a note read.
_A_TASK = Usage(input=20_000, output=2_000)


def estimate_cost(run: Run, settings: Settings) -> str:
    tasks = len(set(re.findall(r"^- (\d\d:\d\d) ", run.result, re.MULTILINE)))
    each, budget = cost_of(settings.models[0], _A_TASK, settings), settings.budget
    return (
        f"Planning cost ${run.cost:.2f}. A day like this would cost about ${run.cost + tasks * each:.2f}, if each task "
        f"reads {_A_TASK.input:,} tokens and writes {_A_TASK.output:,} (${each:.2f}).\n"
        f"Morrow stops at ${budget.daily_usd} a day and ${budget.monthly_usd} a month; see [budget] in morrow.toml."
    )
