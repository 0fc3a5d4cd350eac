"""Add, open, edit, move and delete a task, on whichever calendar is configured."""

import secrets
from datetime import timedelta

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from agent.agenda.markers import is_morrows_series, roots_of
from agent.agenda.sanitiser import sanitise
from agent.agenda.task import read_task
from agent.core.calendar import Event
from agent.core.clock import at, parse_day
from agent.core.errors import InputError, Outage
from agent.core.log import log_and_continue
from agent.text.catalog import Reason, reason
from agent.web.routes.context import calendar_cache, services
from agent.web.task_form import TaskForm
from agent.web.views.entries import event_entry

blueprint = Blueprint("tasks", __name__, url_prefix="/tasks")


@blueprint.get("/new")
def new() -> ResponseReturnValue:
    zone, day = services.settings.zone, parse_day(request.args.get("day") or str(services.today()))
    next_hour = (services.clock().astimezone(zone) + timedelta(hours=1)).replace(minute=0, second=0, microsecond=0)
    start = next_hour if day <= services.today() else at(day, next_hour.time().replace(hour=9), zone)
    return _form_page(TaskForm.starting(start, zone, version=secrets.token_hex(16)))


@blueprint.post("/new")
def add() -> ResponseReturnValue:
    form = TaskForm.posted(request.form)
    try:
        start, minutes = form.when(services.settings.zone)
        services.owner_tasks.add(form.title, start, minutes, form.description, id=form.version)
    except (InputError, Outage) as error:
        return _form_page(form, None, *_problem(error))
    return _show_day(form, "add")


@blueprint.get("/event/<path:event_id>")
def task(event_id: str) -> ResponseReturnValue:
    event = _find(event_id)
    return _form_page(TaskForm.of(event, services.settings.zone), event)


@blueprint.post("/event/<path:event_id>")
def edit(event_id: str) -> ResponseReturnValue:
    form, event = TaskForm.posted(request.form), None
    try:
        event = _find(event_id)
        start, minutes = form.when(services.settings.zone)
        services.owner_tasks.edit(event_id, form.version, form.title, form.description, start, minutes)
    except (InputError, Outage) as error:
        if event and event.etag != form.version:  # the page shows the event as it now is, so saving again is a choice
            return _form_page(form.model_copy(update={"version": event.etag}), event, reason("page.task_stale"), 409)
        return _form_page(form, event, *_problem(error))
    return _show_day(form, "edit")


@blueprint.post("/delete/<path:event_id>")
def delete(event_id: str) -> ResponseReturnValue:
    services.owner_tasks.delete(event_id)
    calendar_cache.expire()
    return redirect(url_for("pages.upcoming_tasks", did="delete"), 303)


def _find(event_id: str) -> Event:
    event = services.calendar.get(event_id)
    if event is None or event.deleted or event.start is None:
        abort(404, services.settings.translate("page.no_such_task"))
    return event


def _show_day(form: TaskForm, did: str) -> ResponseReturnValue:
    calendar_cache.expire()
    return redirect(url_for("pages.day", day=parse_day(form.day), did=did), 303)


def _form_page(
    form: TaskForm, event: Event | None = None, problem: Reason | None = None, status: int = 200
) -> ResponseReturnValue:
    """After an error the form comes back as it was typed."""
    entry, refusal, run = None, None, None
    if event and event.start:
        entry, refusal = event_entry(event, event.start, services.clock()), _refusal(event)
        with log_and_continue("finding a task's run"):  # a task can be edited while Redis is down
            run = next(map(services.ledger.latest, filter(None, services.ledger.many(roots_of(event)))), None)
    now_says = sanitise(event.description).text if event and status == 409 else ""
    page = render_template(
        "task.html",
        in_own_series=event is not None and is_morrows_series(event),
        form=form,
        event=event,
        entry=entry,
        run=run,
        refusal=refusal,
        problem=problem,
        now_says=now_says,
    )
    return page, status


def _refusal(event: Event) -> Reason | None:
    try:
        read_task(event, services.settings)
    except InputError as error:
        return error.reason
    return None


def _problem(error: Exception) -> tuple[Reason, int]:
    if isinstance(error, InputError):
        return error.reason, 400
    return reason("page.task_not_saved", cause=str(error)), 503
