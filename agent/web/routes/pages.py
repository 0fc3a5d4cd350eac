"""The pages that the owner reads."""

from datetime import timedelta

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from agent.agenda.timers import Timer
from agent.core.clock import parse_day
from agent.core.log import log_and_continue
from agent.store.table import Table
from agent.web.routes.context import calendar_cache, services
from agent.web.views.overview import Overview, plan_history, spending
from agent.web.views.run_page import run_page
from agent.web.views.timeline import entry_of, recent_entries, timeline

ROWS_A_PAGE = 200

blueprint = Blueprint("pages", __name__)


@blueprint.get("/")
def today() -> ResponseReturnValue:
    """A part that cannot be read is left out, and the rest is still shown."""
    settings, now = services.settings, services.clock()
    at, runs = Overview(services.status.health(), calendar_cache.read()), {}
    with log_and_continue("reading the state for the page"):
        at.state = services.state.read()
    if at.health.has_redis:
        with log_and_continue("reading the ledger for the page"):
            at.held = services.approvals.held()
            # Not through `services.timers`, which would load the calendar's library.
            at.timers = sorted(Table(services.store, "timer", Timer).open(), key=lambda timer: timer.start)
            at.spending = spending(services.spend, services.today())
            at.chain = plan_history(services.ledger, services.flags, settings, services.today(), at.state.installed)
            runs = recent_entries(services.ledger, services.leases, settings, now)
    at.days = timeline(at.seen.events, runs, settings, now)
    return render_template("today.html", at=at, did=request.args.get("did"))


@blueprint.get("/days/<day>")
def day(day: str) -> ResponseReturnValue:
    wanted, settings, now = parse_day(day), services.settings, services.clock()
    if wanted - services.today() not in (timedelta(0), timedelta(days=1)):
        return redirect(url_for(".runs"))
    seen, runs = calendar_cache.read(), recent_entries(services.ledger, services.leases, settings, now)
    found = next(each for each in timeline(seen.events, runs, settings, now) if each.date == wanted)
    first = min(max(request.args.get("from", 0, int), 0), len(found.entries))
    return render_template("day.html", day=found, first=first, rows=ROWS_A_PAGE, seen=seen)


@blueprint.get("/runs")
def runs() -> ResponseReturnValue:
    entries = [entry_of(run) for run in services.ledger.ended(limit=ROWS_A_PAGE)]
    return render_template("runs.html", entries=entries, rows=ROWS_A_PAGE)


@blueprint.get("/runs/<path:run_id>")
def run(run_id: str) -> ResponseReturnValue:
    found = services.ledger.get(run_id)
    if found is None:
        abort(404, services.settings.translate("page.no_such_run"))
    story = run_page(found, services.ledger, services.leases, services.progress, services.records, services.traces)
    return render_template("run.html", story=story)
