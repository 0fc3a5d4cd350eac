"""The end of `morrow init`: a plan that is only shown, and what a day like it would cost."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from agent.admin.terminal import tell
from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import start_logging
from agent.core.run import Run
from agent.core.settings import Settings
from agent.runs.interrupts import AlreadySettled
from agent.runtime.redis_at_hand import redis_at_hand
from agent.text.strings import unescape_markdown
from agent.wiring import Services

# An assumption, not a measurement: a few turns, with a search or a note read.
_A_TASK = {"input_tokens": 20_000, "output_tokens": 2_000}
_POLL_SECONDS = 0.2


def show_first_plan(settings: Settings) -> None:
    tell("\nAsking Claude for a first plan. Nothing is written to the calendar.")
    try:
        with redis_at_hand(settings), _warnings_only():
            run = _preview(Services(settings))
    except (InputError, Outage, Rejected) as error:
        tell(f"No first plan could be made: {error}")
        tell("The home is set up all the same. Run `morrow init` again when that is mended.")
        return
    tell(f"\nA plan for {run.day}: {unescape_markdown(run.result)}\n\n{_cost(run, settings)}")


@contextmanager
def _warnings_only() -> Iterator[None]:
    before = structlog.get_config()
    start_logging()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    try:
        yield
    finally:
        structlog.configure(**before)


def _preview(services: Services) -> Run:
    from agent.clones.work import run_clone
    from agent.runs.plans import request_preview

    run = request_preview(services)
    run_clone(services, run.id)
    while run.subject in services.leases.live():  # under Compose, a worker that has just started may have taken it
        time.sleep(_POLL_SECONDS)
    run = services.ledger.get(run.id) or run
    if run.outcome is None:  # or Morrow would pay for it later, with nobody looking
        called_off = AlreadySettled("cancelled", "Nobody was waiting for it any more.", quiet=True)
        services.ledger.change_unleased(run, **called_off.changes(services.clock()))
    if run.outcome != "done":
        raise InputError(run.error or run.waiting or "the planner is busy.")
    return run


def _cost(run: Run, settings: Settings) -> str:
    from agent.clones.prices import cost_of

    tasks = len(set(re.findall(r"^- (\d\d:\d\d) ", run.result, re.MULTILINE)))
    each, budget = cost_of(settings.model.deep, _A_TASK, settings), settings.budget
    return (
        f"Planning cost ${run.cost:.2f}. A day like this would cost about ${run.cost + tasks * each:.2f}, if each task "
        f"reads {_A_TASK['input_tokens']:,} tokens and writes {_A_TASK['output_tokens']:,} (${each:.2f}).\n"
        f"Morrow stops at ${budget.daily_usd} a day and ${budget.monthly_usd} a month; see [budget] in morrow.toml."
    )
