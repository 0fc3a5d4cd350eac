from datetime import UTC, date, datetime

import pytest

from agent.agenda.slots import slots_of
from agent.sandbox import call, steps
from tests.clones.scenes import last, question, told

BERLIN = call("change_settings", name="timezone", value="europe/berlin", last_day="2027-01-08")


def ask(world, *replies):
    world.claude.script = steps(*replies)
    world.gmail.deliver("Please")
    world.tick()


def approve(world):
    request, code = question(world)
    world.gmail.deliver(f"approve {code}", reply_to=request)
    world.tick(2)


def utc(day, hour, minute=0):
    return datetime(2027, 1, day, hour, minute, tzinfo=UTC)


def test_a_trip_moves_times_slots_and_quiet_hours_until_its_end_and_no_appointment(world):
    world.configure(owner={"quiet_hours": "22:00-08:00"})
    fixed = world.calendar.add("Fixed", utc(7, 1))
    timers = [call("schedule_task", title=f"On {day}", start=f"2027-01-{day:02}T09:00") for day in (7, 11)]
    ask(world, BERLIN, *timers)
    world.restart()
    settings = world.services.settings
    assert [timer.start for timer in world.services.timers.table.open()] in (
        [utc(7, 8), utc(11, 1)],
        [utc(11, 1), utc(7, 8)],
    )
    assert [slots_of(date(2027, 1, day), settings)["09:00"] for day in (8, 9)] == [utc(8, 8), utc(9, 1)]
    assert [settings.is_quiet_at(moment) for moment in (utc(7, 2), utc(7, 15), utc(10, 2), utc(10, 15))] == [
        *(True, False),
        *(False, True),
    ]
    assert world.calendar.get(fixed["id"])["start"] == fixed["start"]
    ask(world)
    assert "Europe/Berlin" in last(world).prompt
    world.now = utc(8, 23)
    assert settings.zone.key == "Asia/Shanghai"


def test_coming_home_early_ends_the_trip(world):
    ask(world, BERLIN)
    ask(world, call("change_settings", name="timezone", value="home"))
    assert world.services.settings.zone.key == "Asia/Shanghai"


def test_an_exposed_run_needs_approval_for_a_trip(world):
    ask(world, call("search_mail", query="Please"), BERLIN)
    assert world.services.settings.zone.key == "Asia/Shanghai"
    approve(world)
    assert world.services.settings.zone.key == "Europe/Berlin"


def test_the_budget_changes_only_after_a_confirmation_and_an_edit_of_the_file_wins(world):
    ask(world, call("change_settings", name="daily_usd", value="$0"))
    assert "Daily budget: $0" in told(world)
    assert world.services.settings.spending.daily_usd == 3
    approve(world)
    calls = len(world.claude.requests)
    ask(world)
    assert len(world.claude.requests) == calls
    world.configure(budget={"daily_usd": 5})
    assert world.services.settings.spending.daily_usd == 5


def test_language_and_quiet_hours_change_with_no_restart(world):
    ask(world, call("change_settings", name="language", value="Chinese"))
    approve(world)
    ask(world, call("change_settings", name="quiet_hours", value="9:00-11:00"))
    assert "免打扰时段：09:00-11:00" in told(world)
    assert "Chinese" in last(world).system
    approve(world)
    assert world.services.settings.is_quiet_at(world.now)


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": "timezone", "value": "Berlin", "last_day": "2027-01-08"},
        {"name": "timezone", "value": "Europe/Berlin"},
        {"name": "timezone", "value": "Europe/Berlin", "last_day": "2026-01-08"},
        {"name": "daily_usd", "value": "-1"},
        {"name": "language", "value": "fr"},
        {"name": "quiet_hours", "value": "nights"},
    ],
)
def test_a_value_that_the_settings_file_would_refuse_is_refused(world, arguments):
    ask(world, call("change_settings", **arguments))
    assert last(world).errors
    assert "The tool failed" not in last(world).errors[0]
    assert world.services.approvals.held() == []
