from datetime import timedelta

from agent.core.grant import OWNER
from agent.core.run import Run
from agent.sandbox import call, steps
from agent.web.views.days import ROWS_AT_A_GLANCE
from tests.support.pages import rows, soup

MARKUP = '<img src=x onerror="alert(1)"> {{ 7 * 7 }}'


def test_the_timeline_joins_the_calendar_and_the_ledger(world, open_page):
    world.claude.script = lambda request: call("give_up", reason="No luck") if "Hard" in request.prompt else "Fine."
    for title in ("Easy", "Hard"):
        world.task(title)
        world.tick()
    world.gmail.deliver("Hello", subject="A question")
    world.tick()
    world.stopped.add("clone")
    world.task("Stuck")
    world.tick()
    for title, days in (("Tomorrow", 1), ("Too far", 2)):
        world.calendar.add(title, world.later(days=days))
    page = soup(open_page())
    assert dict(rows(page)) == {
        "Easy": "done",
        "Hard": "failed",
        "A question": "done",
        "Stuck": "waiting",
        "Tomorrow": "upcoming",
    }
    assert "No luck" in page.text
    assert rows(page.select(".day")[1]) == [("Tomorrow", "upcoming")]


def test_users_text_stays_text_on_every_page(world, open_page):
    world.claude.script = steps(
        call("send_mail", to=["ada@example.net"], subject=MARKUP, body=MARKUP),
        call("schedule_task", title=MARKUP, start=world.later(hours=1).isoformat(), description="Again"),
        f"{MARKUP} ![](http://127.0.0.1/x.png) [here](javascript:alert(1))",
    )
    world.task(MARKUP)
    world.tick()
    client = open_page()
    for path in (
        "/",
        "/runs",
        "/upcoming",
        "/days/2027-01-05",
        f"/tasks/event/{world.runs()[0].event_id}",
        f"/runs/{world.runs()[0].id}",
    ):
        page = soup(client, path)
        assert MARKUP in page.text
        assert not page.select("main img, main script, [href^=javascript]")
    assert MARKUP in soup(client).select_one("#timers").text


def test_a_runs_page_has_the_whole_answer_and_the_tree_of_clones(world, open_page):
    def script(request):
        if "Count the sheep" in request.prompt:
            return "Nine sheep."
        return steps(call("spawn_clone", clones=[{"query": "Count the sheep"}]), "Word. " * 500 + "The end.")(request)

    world.claude.script = script
    world.task("Survey")
    world.tick(2)
    client = open_page()
    page = soup(client, soup(client).select_one(".row a")["href"])
    assert page.select_one("#result").text.strip().endswith("The end.")
    assert "Nine sheep." in page.select_one(".tree > li > ul > li .trace").text
    assert client.get("/runs/task:unknown").status_code == 404


def test_a_rejected_mail_is_never_sent_and_cannot_then_be_approved(world, open_page):
    world.claude.script = steps(call("send_mail", to=["ada@example.net"], subject="Hi", body="Hello"))
    world.task("Write to Ada")
    world.tick()
    client = open_page()
    actions = [form["action"] for form in soup(client).select("#held form")]
    reject, approve = (next(action for action in actions if word in action) for word in ("reject", "approve"))
    assert [client.post(path).status_code for path in (reject, reject, approve)] == [303, 303, 400]
    world.tick(2)
    assert "Hi" not in [mail.subject for mail in world.gmail.sent]
    assert not soup(client).select("#held")


def test_the_chain_has_a_cell_a_day_and_plan_now_asks_once(world, open_page):
    world.configure(plan={"enabled": True})
    world.skip(days=3)
    world.services.flags.set("chain:2027-01-05", "ok")
    world.services.flags.set("chain:2027-01-07", "backfilled")
    client = open_page()
    cells = [cell["class"][0] for cell in soup(client).select(".chain li")]
    assert cells == [*["off"] * 26, "planned", "broken", "backfilled", "pending"]
    client.post("/plan")
    client.post("/plan")
    assert [run.id for run in world.runs()] == ["plan:2027-01-09"]


def test_the_calendar_is_listed_briefly_once_and_its_last_listing_outlives_an_outage(world, open_page):
    world.calendar.add("Later", world.later(hours=1))
    client = open_page()
    soup(client)
    asked = world.sandbox.count("calendar")
    soup(client)
    assert world.sandbox.count("calendar") == asked
    world.sandbox.fail("calendar")
    world.skip(minutes=1)
    page = soup(client)
    assert rows(page) == [("Later", "upcoming")]
    assert "The calendar is not answering" in page.text


def test_pages_do_not_wait_for_a_calendar_that_hangs(world, open_page, monkeypatch):
    monkeypatch.setattr("agent.web.calendar_cache.WAIT_SECONDS", 0.01)
    world.task("Finished")
    world.tick()
    client, hang = open_page(), world.sandbox.hang("calendar")
    for _ in range(3):
        assert rows(soup(client)) == [("Finished", "done")]
        assert hang.struck.wait(60)
        world.skip(minutes=1)
    assert hang.hits == 1
    hang.clear()


def test_with_redis_down_the_page_says_so_shows_the_calendar_and_can_pause(world, open_page):
    world.task("Finished")
    world.tick(2)
    world.configure(redis={"url": f"unix://{world.home}/absent"})
    client = open_page()
    page = soup(client)
    assert "Start Redis" in " ".join(fault.text for fault in page.select(".fault"))
    assert rows(page) == [("Finished", "done")]
    client.post("/pause")
    assert world.services.pause.is_on()


def test_a_crowded_day_shows_a_window_and_leads_to_the_rest(world, open_page):
    for number in range(250):
        due, name = world.now + timedelta(seconds=number - 249), f"task:{number}"
        fields = {"id": name, "root": name, "keys": name, "title": name, "trigger": "calendar", "lane": "task"}
        world.services.ledger.open(Run(**fields, grant=OWNER, due=due, opened=due, ended=due, outcome="done"))
    client = open_page()
    page = soup(client)
    assert len(rows(page)) == ROWS_AT_A_GLANCE
    assert "250 done" in page.text
    assert rows(page)[-1][0] == "task:249"
    assert len(rows(soup(client, page.select_one("a.more")["href"]))) == 250


def test_a_budget_of_nothing_can_be_drawn(world, open_page):
    world.configure(budget={"daily_usd": 0, "monthly_usd": 0})
    assert "$0.00 / $0.00" in soup(open_page()).select_one("#spend").text
