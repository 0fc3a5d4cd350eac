"""The owner's pages and the buttons on them."""

from collections.abc import Callable
from datetime import timedelta
from typing import Literal

from flask import Blueprint, abort, current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from agent.core.clock import parse_day
from agent.runs.plans import request_plan
from agent.web.guard import is_logged_in, is_our_form, log_in, matches, presented_token
from agent.web.listing import Listing
from agent.web.overview import glance
from agent.web.run_page import story_of
from agent.web.timeline import entry_of, timeline
from agent.wiring import Services

ROWS_A_PAGE = 200


def pages(services: Services, refuse: Callable[[], None]) -> Blueprint:
    blueprint = Blueprint("pages", __name__)
    _add_login(blueprint, services, refuse)
    _add_views(blueprint, services)
    _add_actions(blueprint, services)
    return blueprint


def _add_login(blueprint: Blueprint, services: Services, refuse: Callable[[], None]) -> None:
    token, say = services.settings.web.token, services.settings.say

    def ask(status: int = 401, wrong: bool = False) -> ResponseReturnValue:
        return render_template("login.html", wrong=wrong), status, {"WWW-Authenticate": 'Bearer realm="Morrow"'}

    @blueprint.before_request
    def check() -> ResponseReturnValue | None:
        if not token:
            abort(404, say("The page is off: web.token is not set.", "页面已关闭：未设置 web.token。"))
        bearer = presented_token()
        if request.endpoint == "pages.login" or matches(bearer, token):  # no browser sends a bearer token unasked
            return None
        if bearer or not is_logged_in():
            # A cookie can be made from a guessed token, so a bad one is a guess too.
            if bearer or current_app.config["SESSION_COOKIE_NAME"] in request.cookies:
                refuse()
            return ask()
        if request.method == "POST" and not is_our_form():
            abort(403, say("That form is out of date. Open the page again.", "表单已失效，请重新打开页面。"))
        return None

    @blueprint.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        if request.method != "POST":
            return ask(200)
        if not matches(request.form.get("token", "").strip().encode(), token):
            refuse()
            return ask(wrong=True)
        log_in()
        return redirect(url_for(".today"), 303)

    @blueprint.post("/logout")
    def logout() -> ResponseReturnValue:
        session.clear()
        return redirect(url_for(".login"), 303)


def _add_views(blueprint: Blueprint, services: Services) -> None:
    listing, say = Listing(services), services.settings.say

    @blueprint.get("/")
    def today() -> ResponseReturnValue:
        return render_template("today.html", at=glance(services, listing), did=request.args.get("did"))

    @blueprint.get("/days/<day>")
    def day(day: str) -> ResponseReturnValue:
        wanted = parse_day(day)
        if wanted - services.today() not in (timedelta(0), timedelta(days=1)):
            return redirect(url_for(".runs"))
        ledger, seen = services.ledger, listing.read()
        days = timeline(services, seen.events, read_ledger=ledger.exists())
        found = next(each for each in days if each.date == wanted)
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
            abort(404, say("The ledger has no such run. The vault's log keeps older ones.", "没有这次运行的记录。"))
        return render_template("run.html", story=story_of(services, found))


def _add_actions(blueprint: Blueprint, services: Services) -> None:
    def done(what: str) -> ResponseReturnValue:
        return redirect(url_for(".today", did=what), 303)

    @blueprint.post("/plan")
    def plan() -> ResponseReturnValue:
        request_plan(services)
        return done("plan")

    @blueprint.post("/pause")
    def pause() -> ResponseReturnValue:
        from agent.pipeline import control  # it brings in much that an idle web app has no use for

        control.pause(services)
        return done("pause")

    @blueprint.post("/resume")
    def resume() -> ResponseReturnValue:
        from agent.pipeline import control

        control.resume(services)
        return done("resume")

    @blueprint.post("/held/<code>/<any(approved, rejected):verdict>")
    def decide(code: str, verdict: Literal["approved", "rejected"]) -> ResponseReturnValue:
        services.approvals.decide(code, verdict, by=f"page:{verdict}")  # so that a double tap is no mistake
        services.enqueue("post", "")
        return done(verdict)
