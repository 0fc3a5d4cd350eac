"""The built-in calendar: its files, and `/dav/`."""

import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import requests

from agent.agenda.task import read_task
from agent.calendars.caldav.setup import find_or_create
from agent.core.errors import InputError, Outage
from agent.core.grant import OWNER
from agent.web.app import create_app
from tests.support.calendars import serving
from tests.support.radicale import CalDavClient
from tests.support.world import START

TOKEN = "a-long-enough-web-token"
WRITER = """
import sys
from datetime import UTC, datetime
from agent.core.errors import Duplicate
from agent.core.home import load_settings
from agent.wiring import Services

calendar, now, made = Services(load_settings()).calendar, datetime.now(UTC), 0
for number in range(15):
    try:
        calendar.insert(f"{number:032}", "Task", "", now, now, {})
        made += 1
    except Duplicate:
        pass
    calendar.patch(f"{number:032}", properties={f"morrow_{sys.argv[1]}": "was here"})
print(made, "radicale" in sys.modules)
"""


@pytest.fixture
def kind():
    return "builtin"


@pytest.fixture
def site(world):
    world.configure(web={"token": TOKEN})
    with serving(create_app(world.services)) as url:
        yield url


def test_an_app_finds_the_calendar_from_the_pages_address_and_moves_and_deletes_tasks(world, site):
    url = find_or_create(site, "anyone", TOKEN)
    assert url == f"{site}/dav/owner/morrow/"
    app, tasks = CalDavClient(url, "anyone", TOKEN), world.services.owner_tasks
    moved, deleted = (tasks.add(title, world.later(minutes=1), 5, "notify: no") for title in ("Moved", "Deleted"))
    app.edit(moved.id, start=(start := world.later(minutes=2)))
    app.delete(deleted.id)
    app.add("Added", start, "notify: no\n" + "A long text. " * 2000, comment="x" * 70_000)
    world.tick(3)
    assert sorted((run.title, run.due, run.grant) for run in world.runs()) == [
        ("Added", start, OWNER),
        ("Moved", start, OWNER),
    ]
    assert app.get(moved.id)["location"] == "done: Done."


@pytest.mark.parametrize("login", [None, ("owner", "wrong"), ("owner", "")])
def test_nothing_is_served_without_the_token(site, login):
    for method in ("GET", "PROPFIND", "PUT", "DELETE"):
        answer = requests.request(method, f"{site}/dav/owner/morrow/", auth=login, timeout=30)
        assert (answer.status_code, answer.headers["WWW-Authenticate"].split()[0]) == (401, "Basic")


def test_an_app_can_neither_delete_the_calendar_nor_make_one_whose_tasks_would_not_run(site):
    for method, path in (("DELETE", "owner/morrow/"), ("DELETE", "owner/"), ("MKCALENDAR", "owner/second/")):
        assert requests.request(method, f"{site}/dav/{path}", auth=("owner", TOKEN), timeout=30).status_code == 403


def test_with_another_calendar_there_is_no_dav(new_world):
    new_world.configure(web={"token": TOKEN})
    assert create_app(new_world.services).test_client().get("/dav/", auth=("owner", TOKEN)).status_code == 404


def test_processes_that_write_at_once_lose_nothing_and_do_not_load_radicale(calendar):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, name], stdout=subprocess.PIPE, text=True) for name in "ab"
    ]
    made, loaded = zip(*(writer.communicate()[0].split() for writer in writers), strict=True)
    assert (sum(map(int, made)), loaded) == (15, ("False", "False"))
    assert [sorted(event.properties) for event in calendar.events()] == [["morrow_a", "morrow_b"]] * 15


def test_a_calendar_that_has_vanished_is_not_taken_for_an_empty_one(world):
    shutil.rmtree(world.home / "calendar")
    world.restart()
    with pytest.raises(Outage, match="has vanished"):
        world.services.calendar.events()


def test_a_file_that_cannot_be_read_is_named_once_and_stops_no_other(world, phone):
    text = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:x\nSUMMARY:On Mars\nDTSTART;TZID=Mars/Olympus:20270105T100100\n"
    (world.home / "calendar/collection-root/owner/morrow/x.ics").write_text(f"{text}END:VEVENT\nEND:VCALENDAR\n")
    world.services.owner_tasks.add("Report", world.later(minutes=1), 5, "notify: no")
    world.tick(8)
    assert world.outcomes() == ["done"]
    assert ["“On Mars” cannot be read" in mail.text for mail in world.gmail.sent] == [True]


def test_format_1_opens_with_its_stamps_and_signed_grants_and_a_newer_one_is_refused(new_world, calendar):
    shutil.copytree(Path(__file__).with_name("builtin-format-1"), new_world.home, dirs_exist_ok=True)
    events = calendar.events(START, START + timedelta(days=2))
    assert [(each.title, each.author, each.location) for each in events] == [
        ("每日简报", "owner", "done: Done."),
        ("Call the bank", "morrow", ""),
        ("每日简报", "owner", ""),
    ]
    assert ("morrow_stamp" in events[0].properties, read_task(events[1], new_world.settings).grant) == (True, OWNER)
    (new_world.home / "calendar/format").write_text("2\n")
    with pytest.raises(InputError, match="Upgrade Morrow"):
        calendar.events()
