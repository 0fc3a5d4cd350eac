"""The pages that the owner reads."""

from datetime import date, timedelta
from typing import Any, get_args

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from agent.core.clock import parse_day
from agent.core.errors import InputError, Outage
from agent.core.log import log_and_continue
from agent.core.run import Run, Trigger
from agent.text.catalog import reason
from agent.watch.snapshot import Snapshot
from agent.web.calendar_cache import Listing
from agent.web.routes.context import calendar_cache, failures, services
from agent.web.views.attention import advice_on_failure, advice_on_owed, exhausted_share, stuck_runs
from agent.web.views.days import Day, day_of, runs_of, upcoming
from agent.web.views.entries import PROBLEMS, run_entry
from agent.web.views.held import HeldCard, held_cards
from agent.web.views.history import PlanHistory, spending
from agent.web.views.run_page import answer_of, clone_tree, effects_of, files_of
from agent.web.views.search import RunFilter, search_runs

MOST_HELD_SHOWN = 10
ROWS_A_DAY_PAGE = 500
UPCOMING_DAYS, UPCOMING_A_PAGE = 30, 100
_LONGEST_SEARCH = 200
_LAST_PAGE = 10_000

blueprint = Blueprint("pages", __name__)


@blueprint.get("/")
def today() -> ResponseReturnValue:
    """Without Redis it still shows health and the calendar."""
    status, first = services.status.read(), services.today()
    listing, from_redis = calendar_cache.days(first, 2), None
    if status.health.has_redis:
        with log_and_continue("reading the ledger for the page"):  # the page says that it could not
            from_redis = _overview(status.snapshot)
    days = [_day(day, listing, from_redis is not None) for day in (first, first + timedelta(days=1))]
    timers = calendar_cache.timers()
    return render_template(
        "today.html",
        status=status,
        stored=from_redis,
        listing=listing,
        days=days,
        timers=upcoming(timers.events, services.clock()) if timers.at else None,
    )


def _overview(snapshot: Snapshot) -> dict[str, Any]:
    settings, held, installed = services.settings, services.approvals.held(), None
    if not snapshot.state_problem:
        installed = services.state.read().installed
    history = PlanHistory(services.ledger, services.flags, services.progress, settings)
    return {
        "allowed": [] if snapshot.state_problem else services.approvals.allowed.chosen(),
        "held_count": len(held),
        "held": cards_for([approval.key for approval in held[:MOST_HELD_SHOWN]]),
        "failed": [advice_on_failure(run, snapshot.now) for run in failures.open(snapshot.now)],
        "questions": services.waits.questions(),
        "stuck": stuck_runs(snapshot),
        "budget": exhausted_share(snapshot.holds["budget"], settings) if "budget" in snapshot.holds else None,
        "plans": history.until(services.today(), installed),
        "spending": spending(services.spend, services.today()),
    }


def cards_for(codes: list[str]) -> list[HeldCard]:
    """Those just decided on this page stay in their place, so that no other card moves under the pointer."""
    decided = request.args.get("decided", "").split()[-MOST_HELD_SHOWN:]
    approvals = filter(None, map(services.approvals.table.get, dict.fromkeys(codes + decided)))
    in_order = sorted(approvals, key=lambda approval: (approval.expires, approval.key))
    return held_cards(in_order, services.approvals, calendar_cache)


@blueprint.get("/days")
def choose_day() -> ResponseReturnValue:
    return redirect(url_for(".day", day=parse_day(request.args.get("day") or str(services.today()))))


@blueprint.get("/days/<day>")
def day(day: str) -> ResponseReturnValue:
    wanted = parse_day(day)
    if not 1971 <= wanted.year <= 2199:
        raise InputError(reason("page.year_out_of_range"))
    listing = calendar_cache.days(wanted)
    try:
        found, has_redis = _day(wanted, listing, has_redis=True), True
    except Outage:
        found, has_redis = _day(wanted, listing, has_redis=False), False
    entries = [entry for entry in found.entries if request.args.get("state", "") in ("", entry.state)]
    return render_template(
        "day.html",
        day=found,
        listing=listing,
        has_redis=has_redis,
        neighbours=(wanted - timedelta(days=1), wanted + timedelta(days=1)),
        **_paged(entries, ROWS_A_DAY_PAGE),
    )


@blueprint.get("/upcoming")
def upcoming_tasks() -> ResponseReturnValue:
    listing = calendar_cache.days(services.today(), UPCOMING_DAYS)
    entries = _paged(upcoming(listing.events, services.clock()), UPCOMING_A_PAGE)
    return render_template("upcoming.html", listing=listing, days_ahead=UPCOMING_DAYS, **entries)


@blueprint.get("/runs")
def runs() -> ResponseReturnValue:
    asked, page, running = request.args, _page(), services.leases.holders()
    if len(asked.get("q", "")) > _LONGEST_SEARCH:
        raise InputError(reason("page.search_too_long", limit=_LONGEST_SEARCH))
    wanted = RunFilter(asked.get("q", "").strip(), asked.get("state", ""), asked.get("trigger", ""))
    found, has_more = search_runs(services.ledger, wanted, page, services.settings)
    entries = [run_entry(run, services.settings, running) for run in found]
    return render_template(
        "runs.html", entries=entries, page=page, has_more=has_more, wanted=wanted, triggers=get_args(Trigger)
    )


@blueprint.get("/runs/<path:run_id>")
def run(run_id: str) -> ResponseReturnValue:
    found, settings, now, running = find_run(run_id), services.settings, services.clock(), services.leases.holders()
    advice, traces, files = None, [], []
    if found.outcome is None:
        advice = advice_on_owed(found, services.status.snapshot())
    elif found.outcome in PROBLEMS and not found.successor:
        advice = advice_on_failure(found, now)
    with log_and_continue("reading a trace", run=found.id):  # a vault that cannot be read is in health
        traces = services.traces.read(found)
    with log_and_continue("listing a workspace", run=found.id):
        files = files_of(found, services.workspaces)
    return render_template(
        "run.html",
        run=found,
        entry=run_entry(found, settings, running),
        advice=advice,
        questions=[wait for wait in services.waits.questions() if wait.holds(found)],
        cost=found.cost if found.outcome else services.spend.of_run(found.id),
        answer=answer_of(found, services.records),
        held=cards_for([each.key for each in services.approvals.held() if each.run_id == found.id]),
        effects=effects_of(found, services.progress, services.approvals, services.outgoing),
        files=files,
        mail_changes=services.inbox_changes.of(found.keys) if services.has_inbox else [],
        clones=clone_tree(traces),
        others=[run_entry(each, settings, running) for each in services.ledger.line(found.root) if each.id != found.id],
    )


def find_run(run_id: str) -> Run:
    return services.ledger.get(run_id) or abort(404, services.settings.translate("page.no_such_run"))


def _day(day: date, listing: Listing, has_redis: bool) -> Day:
    runs = runs_of(day, listing.events, services.ledger, services.settings) if has_redis else []
    return day_of(
        day, listing.events, runs, services.leases.holders() if runs else (), services.settings, services.clock()
    )


def _page() -> int:
    return min(max(request.args.get("page", 1, int), 1), _LAST_PAGE)


def _paged(entries: list[Any], size: int) -> dict[str, Any]:
    page = _page()
    return {"entries": entries[(page - 1) * size : page * size], "page": page, "has_more": len(entries) > page * size}
