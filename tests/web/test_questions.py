from agent.sandbox import call, steps
from tests.clones.scenes import last
from tests.support.pages import fields, parsed, press, soup, words


def test_a_question_needs_the_owner_and_is_answered_on_the_page_once(world, open_page):
    client, world.claude.script = open_page(), steps(call("ask_owner", question="<b>Blue</b> or green?"))
    world.task("Paint")
    world.tick(5)
    page = soup(client)
    assert (words(page.h1), page.select("#stuck")) == ("One thing needs you", [])
    assert words(page.select_one("#questions .exact")) == "<b>Blue</b> or green?"
    assert soup(client, page.select_one("#questions h3 a")["href"]).select("#questions form")
    form = page.select_one("#questions form")
    for _ in range(2):
        client.post(form["action"], data=fields(form) | {"text": "Blue"}, follow_redirects=True)
        world.drain()
    assert "The owner answered:\nBlue" in last(world).results[0]
    assert (len(world.claude.requests), words(soup(client).h1)) == (2, "All is well")
    late = client.post(form["action"], data=fields(form) | {"text": "No, green"})
    assert "no longer open" in parsed(late).text


def test_a_series_that_morrow_set_can_be_edited_and_deleted_whole(world, open_page):
    weekly = call("schedule_task", title="Bins", start="2027-01-06T09:00", description="say: Out", repeat="FREQ=WEEKLY")
    client, world.claude.script = open_page(), steps(weekly)
    world.services.conversation.post("Remind me")
    world.tick()
    calendar, month = world.services.calendar, (world.now, world.later(days=21))
    instance = soup(client, f"/tasks/event/{calendar.events(*month)[0].id}")
    path = instance.select_one("#series")["href"]
    page = soup(client, path)
    client.post(path, data=fields(page.select_one("#task")) | {"title": "Glass", "time": "10:00"})
    assert [(each.title, each.start.hour) for each in calendar.events(*month)] == [("Glass", 2)] * 3
    press(client, page.select_one("#delete"), "Delete")
    assert calendar.events(*month) == []


def test_the_page_follows_a_trip_and_a_new_budget_with_no_restart(world, open_page):
    client, preferences = open_page(), world.services.preferences
    soup(client)
    preferences.apply(preferences.read_trip("Europe/Berlin", "", "2027-01-08"))
    preferences.apply(preferences.read_setting("daily_usd", "7"))
    text = soup(client).text
    assert ("Europe/Berlin" in text, "$7.00" in text) == (True, True)
