"""What the page says is so."""

import re
from datetime import timedelta

import pytest

from agent.sandbox import Reply, call, calls, steps
from tests.support.pages import rows, soup, words

MAIL = call("send_mail", to=["ada@example.net"], subject="Hi", body="Hello")


def run_page(client, run):
    return soup(client, f"/runs/{run.id}")


def plan(count):
    tasks = [
        {"start": f"{17 + hour}:30", "minutes": 5, "title": f"Task {hour}", "description": ""} for hour in range(count)
    ]
    return steps(call("plan_tasks", tasks=tasks)) if tasks else steps()


def marks(client):
    return [cell["class"][0] for cell in soup(client).select(".chain li") if cell["class"] != ["off"]]


def test_the_share_of_the_budget_that_ran_out_is_named(world, open_page):
    world.configure(plan={"enabled": True, "min_events": 1}, budget={"run_usd": 3})
    world.claude.script = plan(2)
    world.tick()
    world.claude.script = lambda request: Reply([{"type": "text", "text": "Dear."}], usage={"output_tokens": 140_000})
    world.skip(hours=7, minutes=28)
    world.tick()
    world.skip(minutes=59)
    world.configure(plan={"enabled": False})
    world.tick()
    page = soup(open_page())
    assert "Morrow's own work, $2.00 of $3.00, is used up" in page.select_one("#budget").text
    assert "$2.00 of $3.00" in page.select_one("#stuck").text


@pytest.mark.parametrize(("verdict", "fate"), [("approved", "sent"), ("rejected", "rejected"), (None, "expired")])
def test_a_run_shows_what_became_of_its_held_mail(world, open_page, verdict, fate):
    world.claude.script = steps(MAIL)
    world.task("Write to Ada", "notify: no")
    world.tick()
    client, (run,), (approval,) = open_page(), world.runs(), world.services.approvals.held()
    assert words(run_page(client, run).select_one("#effects .state")) == "held for approval"
    if verdict:
        client.post(f"/held/{approval.key}/{verdict}")
    else:
        world.now = approval.expires
    world.tick()
    assert words(run_page(client, run).select_one("#effects li")) == f"Mail “Hi” → ada@example.net {fate}"


def test_each_effect_is_shown_with_the_clone_and_the_run_that_caused_it(world, open_page):
    def script(request):
        if child := re.search(r"Note the (\w+)", request.prompt):
            return steps(call("remember", text=f"The {child[1]} are fine."))(request)
        children = call("spawn_clone", clones=[{"query": "Note the sheep"}, {"query": "Note the goats"}])
        return steps(children, call("remember", text="All seen."), call("give_up", reason="Tired"))(request)

    world.claude.script = script
    world.task("Survey", "notify: no")
    world.tick()
    client, (first,) = open_page(), world.runs()
    world.claude.script = steps(call("remember", text="Rested."))
    retry = world.services.retrier.retry(first)
    world.drain()
    assert [words(line) for line in run_page(client, first).select("#effects li")] == [
        "Memory remembered: All seen.",
        "Memory · clone 0.1 remembered: The sheep are fine.",
        "Memory · clone 0.2 remembered: The goats are fine.",
    ]
    assert [words(line) for line in run_page(client, retry).select("#effects li")] == ["Memory remembered: Rested."]


def test_a_running_task_shows_what_it_has_cost_so_far(world, open_page):
    client, seen = open_page(), []
    world.claude.script = steps(call("recall", query="anything"))
    world.sandbox.before("claude", lambda: seen.append(run_page(client, world.runs()[0])), skip=1)
    world.task("Think")
    world.tick()
    assert words(seen[0].select_one(".story .state")) == "running"
    assert float(seen[0].select_one("#cost dd").text.lstrip("$")) > 0


@pytest.mark.parametrize(("count", "mark"), [(0, "empty"), (2, "backfilled")])
def test_a_day_is_backfilled_only_if_the_backfill_wrote_something(world, open_page, count, mark):
    world.configure(plan={"enabled": True}).claude.script = plan(count)
    world.tick(2)
    assert (world.outcomes("plan:"), marks(open_page())) == (["done"], [mark])


def test_a_second_plan_counts_the_tasks_that_stand_and_a_wipe_leaves_past_days_planned(world, open_page):
    world.claude.script = plan(4)
    world.services.plans.request()
    world.tick()
    world.configure(plan={"enabled": True}).claude.script = plan(0)
    world.skip(days=1)
    world.tick(2)
    page = soup(open_page(), "/days/2027-01-06")
    assert page.select_one(".row p").text.startswith("4 tasks stand for the day (0 added now).")
    assert marks(open_page()) == ["broken", "planned"]
    world.skip(days=1)
    world.wipe()
    assert marks(open_page()) == ["broken", "planned", "pending"]


def test_an_invitation_is_not_work_to_come(world, open_page):
    world.calendar.add("A party", world.later(hours=1), creator="eve@example.net", organizer="eve@example.net")
    client = open_page()
    assert rows(soup(client)) == [("A party", "invitation")]
    assert rows(soup(client, "/upcoming")) == []
    page = soup(client, soup(client).select_one(".row a")["href"])
    assert ("it will not run" in page.text, page.select("#task")) == (True, [])


def test_timers_are_shown_as_the_calendar_has_them_now(world, open_page):
    start = world.later(days=5).isoformat()
    timers = (("schedule_task", {"title": each, "start": start, "description": "Go"}) for each in ("Kept", "Gone"))
    world.claude.script = steps(calls(*timers))
    world.task("Set two")
    world.tick()
    ids = {timer.title: timer.key for timer in world.services.timers.table.open()}
    world.calendar.delete(ids["Gone"])
    world.calendar.edit(ids["Kept"], start=world.later(days=6) - timedelta(minutes=1))
    assert [words(timer) for timer in soup(open_page()).select("#timers li")] == ["Kept11 Jan 10:00"]


def test_a_long_answer_keeps_its_code_and_its_tables_alignment_and_its_summary_is_plain(world, open_page):
    code = "`<div>`, `&lt;b` and `![x]`"
    answer = (
        f"# A **bold** [link](https://example.net)\n\n{'Word. ' * 300}\n\n{code}\n\n| A | B |\n|:-:|--:|\n| x | 1 |"
    )
    world.claude.script = lambda request: answer
    world.task("Explain")
    world.tick(2)
    client = open_page()
    result = run_page(client, world.runs()[0]).select_one("#result")
    assert [each.text for each in result.select("code")] == ["<div>", "&lt;b", "![x]"]
    assert [cell.attrs for cell in result.select("td")] == [{"class": ["center"]}, {"class": ["right"]}]
    assert soup(client).select_one(".row p").text.startswith("A bold link Word. Word.")


def test_the_chinese_page_has_no_english_details(world, open_page):
    world.configure(owner={"language": "zh"}, plan={"enabled": True})
    timer = call("schedule_task", title="提醒", start=world.later(hours=2).isoformat(), description="喝水")
    work = steps(timer, call("remember", text="爱喝茶"), call("give_up", reason="做不到"))
    world.claude.script = lambda request: "好的。" if "plan_tasks" in request.tools else work(request)
    world.task("任务")
    world.tick()
    world.calendar.add("错过的", world.later(minutes=1))
    world.skip(hours=1)
    world.tick()
    asked = steps(call("keep_rule", text="要简短。"), call("plan_day"), "好。")
    world.claude.script = lambda request: "好的。" if "plan_tasks" in request.tools else asked(request)
    for text in ("要简短。", "停止", "允许的地址"):
        world.services.conversation.post(text)
        world.tick()
    client = open_page()
    for path in ("/", "/runs", "/upcoming", "/chat", "/tasks/new", *(f"/runs/{run.id}" for run in world.runs())):
        page = soup(client, path).main
        for verbatim in page.select("code, pre, .id, #warnings"):  # commands, settings, and what the model was told
            verbatim.decompose()
        text = re.sub(r"Morrow|Google|Redis|Asia/Shanghai|claude-[\w-]+|late: 2h", "", page.text)
        assert re.findall(r"[A-Za-z]{3,}", text) == [], path
    assert "没有这个页面" in client.get("/nowhere").text
