"""The first page opens with what needs the owner."""

from agent.sandbox import call, steps
from tests.support.pages import fields, press, soup, words


def give_up(request):
    return call("give_up", reason="No luck")


def hold_mail(world, subject="Hi"):
    world.claude.script = steps(call("send_mail", to=["ada@example.net"], subject=subject, body="Hello"))
    event = world.task(f"Write {subject}", "notify: no")
    world.tick()
    return event


def test_what_failed_or_was_missed_days_ago_is_first_with_its_cause_and_can_be_retried_once(world, open_page):
    client, world.claude.script = open_page(), give_up
    assert words(soup(client).h1) == "All is well"
    world.task("Hard")
    world.tick()
    world.calendar.add("Slept through", world.later(hours=1))
    world.skip(days=3)
    world.boot()
    page = soup(client)
    assert words(page.h1) == "2 things need you"
    missed, failed = page.select("#failed .advice")
    assert ("No luck" in failed.text, "could not start in time" in missed.text) == (True, True)

    world.claude.script = lambda request: "Fine."
    for _ in range(2):
        assert words(press(client, failed, "Retry").h1) == "One thing needs you"
        world.drain()
    assert [run.outcome for run in world.runs() if run.title == "Hard"] == ["failed", "done"]
    assert words(press(client, missed, "Dismiss").h1) == "All is well"
    assert words(soup(open_page()).h1) == "All is well"


def test_dismissing_all_leaves_a_failure_that_the_page_had_not_shown(world, open_page):
    client, world.claude.script = open_page(), give_up
    for title in ("One", "Two", "Three"):
        shown = soup(client)
        world.task(title)
        world.tick()
    assert [words(title) for title in press(client, shown, "Dismiss all").select("#failed h3")] == ["Three"]


def test_a_failure_is_over_once_its_task_was_moved_and_done(world, open_page):
    client, world.claude.script = open_page(), give_up
    event = world.task("Hard")
    world.tick()
    assert soup(client).select("#failed")
    world.claude.script = lambda request: "Fine."
    world.calendar.edit(event["id"], start=world.later(minutes=1))
    world.tick()
    assert not soup(client).select("#failed")


def test_there_is_no_retry_where_it_could_repeat_an_effect_or_would_be_refused_again(world, open_page):
    world.task("Impossible", "tools: nonsense")
    world.claude.script = steps(call("send_mail", to=[world.settings.owner.emails[0]], subject="Hi", body="Hello"))
    world.task("Halfway")
    world.stopped.add("settle")
    world.tick()
    world.wipe()
    world.stopped.clear()
    world.tick(2)
    page = soup(open_page())
    assert [words(button) for button in page.select("#failed .advice .button")] == ["Dismiss", "Open the task"] * 2
    assert "might do that twice" in page.text
    assert "Correct the task" in page.text


def test_owed_work_from_another_day_says_what_it_waits_for_and_every_page_says_paused(world, open_page):
    client = open_page()
    press(client, soup(client), "Pause")
    world.task("Later", "late: always")
    world.tick()
    world.skip(days=2)
    world.tick()
    assert "Morrow is paused. It goes on when you resume." in words(soup(client).select_one("#stuck"))
    for path in ("/", "/chat", "/runs", "/upcoming", "/tasks/new", "/days/2020-01-01", f"/runs/{world.runs()[0].id}"):
        assert words(soup(client, path).select_one("#paused")) == "Paused"
    world.skip(minutes=10)
    page = soup(client)
    assert (words(page.h1), words(page.select_one("#paused"))) == ("Morrow needs you", "Paused")


def test_plan_now_says_that_it_will_wait_while_paused(world, open_page):
    world.configure(plan={"enabled": True}).services.pause.start()
    client = open_page()
    assert "will wait until you resume" in press(client, soup(client), "Plan now").select_one("#toast").text


def test_a_decided_mail_keeps_its_place_and_says_what_became_of_it(world, open_page):
    for subject in "AB":
        hold_mail(world, subject)
    client = open_page()
    page = press(client, soup(client).select(".approval")[0], "Approve")
    world.drain()
    page = press(client, page.select(".approval")[1], "Reject")
    assert [(card.select("dd")[1].text, words(card.select_one(".verdict"))) for card in page.select(".approval")] == [
        ("A", "Approved and sent."),
        ("B", "Rejected. It can no longer go out."),
    ]
    assert not page.select(".approval form")
    assert "decided=" in fields(page.select_one("#health form"))["back"]


def test_a_held_mail_whose_task_was_deleted_says_that_it_cannot_be_sent(world, open_page):
    world.calendar.delete(hold_mail(world)["id"])
    client = open_page()
    card = soup(client).select_one(".approval")
    assert "dropped even if it is approved" in card.text
    assert words(press(client, card, "Approve").select_one(".verdict")) == "Approved, but too late."
    world.drain()
    assert words(press(client, card, "Approve").select_one(".verdict")).startswith("Approved, but not sent:")


def test_with_no_alert_route_the_page_says_that_nobody_would_hear(world, open_page):
    assert "nobody would hear of an outage" in soup(open_page()).text
    world.configure(alerts={"urls": [world.sandbox.url.replace("http", "json") + "/hooks/alert"]})
    assert "nobody would hear" not in soup(open_page()).text
