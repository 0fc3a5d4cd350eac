import pytest

from tests.support.calendars import KINDS, on_calendar
from tests.support.pages import fields, parsed, rows, soup, words
from tests.support.radicale import RadicaleServer


def submit(client, path, page=None, **typed):
    form = (page or soup(client, path)).select_one("#task")
    return client.post(path, data=fields(form) | typed, follow_redirects=True)


@pytest.fixture
def any_calendar(request, world, tmp_path):
    if request.param != "caldav":
        with on_calendar(world, request.param) as phone:
            yield phone
    else:
        (tmp_path / "radicale").mkdir()
        with RadicaleServer(tmp_path / "radicale") as radicale, on_calendar(world, "caldav", radicale) as phone:
            yield phone


@pytest.mark.parametrize("any_calendar", KINDS, indirect=True)
def test_a_task_is_added_edited_moved_run_and_another_deleted(world, open_page, any_calendar):
    client = open_page()
    blank = soup(client, "/tasks/new?day=2027-01-20")
    for _ in range(2):
        submit(client, "/tasks/new", blank, title="Water the 花", description="\r\nIf a < b, <twice>.\r\nlate: 2h")
    submit(client, "/tasks/new", title="Unwanted")
    unwanted, wanted = (link["href"] for link in soup(client, "/upcoming").select(".row a"))
    assert fields(soup(client, wanted).select_one("#task"))["description"].strip() == "If a < b, <twice>.\nlate: 2h"

    moved = submit(client, wanted, title="Water all", day="2027-01-05", time="10:01")
    assert rows(parsed(moved)) == [("Water all", "upcoming"), ("Unwanted", "upcoming")]
    client.post(soup(client, unwanted).select_one("#delete form")["action"])
    assert client.get(unwanted).status_code == 404
    world.tick()
    world.skip(hours=1)
    world.tick()
    assert [(run.title, run.outcome) for run in world.runs()] == [("Water all", "done")]
    assert "If a < b, <twice>." in world.claude.requests[0].prompt


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"day": "2027-01-04"}, "2027-01-04"),
        ({"time": "25:00"}, "do not exist"),
        ({"minutes": "soon"}, "whole number"),
        ({"description": "tools: nonsense"}, "nonsense"),
    ],
)
def test_a_task_that_cannot_be_saved_says_why_and_keeps_what_was_typed(world, open_page, typed, cause):
    answer = submit(open_page(), "/tasks/new", title="Mine", **typed)
    page = parsed(answer)
    assert (answer.status_code, world.services.calendar.events()) == (400, [])
    assert cause in page.select_one("main [role=alert]").text
    assert fields(page.select_one("#task")).items() >= (typed | {"title": "Mine"}).items()


def test_an_edit_survives_an_outage_and_never_silently_replaces_one_made_elsewhere(world, open_page):
    event, client = world.calendar.add("Old", world.later(hours=1)), open_page()
    path = f"/tasks/event/{event['id']}"
    opened, outage = soup(client, path), world.sandbox.fail("calendar", 503, retry_after=30)
    failed = submit(client, path, opened, title="Mine")
    outage.clear()
    world.calendar.edit(event["id"], title="From the phone")
    stale = submit(client, path, parsed(failed))
    assert (failed.status_code, stale.status_code, words(parsed(stale).h1)) == (503, 409, "From the phone")
    assert rows(parsed(submit(client, path, parsed(stale)))) == [("Mine", "upcoming")]
