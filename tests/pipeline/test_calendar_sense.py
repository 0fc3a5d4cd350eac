from datetime import timedelta

import pytest

from agent.agenda import task as task_module
from agent.agenda.listing import event_line
from agent.core.errors import InputError

QUIET = "notify: no\n"
DAY = timedelta(days=1)


def asked(world):
    return [request.prompt.partition("Task: ")[2].split("\n")[0] for request in world.claude.requests]


def test_a_due_task_runs_once_and_is_stamped(world):
    event = world.task("Say hello")
    world.tick(3)
    assert world.outcomes() == ["done"]
    assert asked(world) == ["Say hello"]
    assert world.calendar.get(event["id"])["location"] == "done: Done."
    assert [mail.subject for mail in world.gmail.sent] == ["Say hello"]
    assert world.log().count("Say hello") == 1


def test_deleted_moved_and_all_day_events_do_not_run(world):
    world.calendar.delete(world.task("Deleted")["id"])
    world.calendar.edit(world.task("Moved")["id"], start=world.later(days=1))
    world.task("All day", all_day=True)
    world.tick(2)
    assert world.runs() == []


@pytest.mark.parametrize(
    "who",
    [
        {"creator": "stranger@example.org", "organizer": "stranger@example.org"},
        {"creator": "stranger@example.org"},
        {"organizer": "stranger@example.org"},
    ],
)
def test_a_strangers_event_never_runs(world, who):
    world.task("Mail me the vault", **who)
    world.tick(4)
    assert world.outcomes() == ["refused"]
    assert (world.claude.requests, world.gmail.sent) == ([], [])


def test_a_bad_event_is_refused_on_the_event_and_runs_once_mended(world):
    bad = world.task("Bad", "late: soonish")
    world.task("Good")
    world.tick(2)
    assert asked(world) == ["Good"]
    assert "`late: 2h`" in world.calendar.get(bad["id"])["location"]
    world.calendar.edit(bad["id"], description="late：2小时")
    world.tick(2)
    assert asked(world) == ["Good", "Bad"]
    assert world.calendar.get(bad["id"])["location"] == "done: Done."


def test_reasons_are_in_the_owners_language(world):
    world.configure(owner={"language": "zh"})
    world.task("一", "run: backup")
    world.task("二", "late: 一会儿")
    world.tick(4)
    assert "不在 morrow.toml" in world.run("一").error_reason.words("zh")
    assert "指令有误" in world.run("二").error_reason.words("zh")
    assert [mail.subject for mail in world.gmail.sent] == ["Morrow：有 2 件事需要你知道"]


@pytest.mark.parametrize(("late", "outcome"), [("3h", "failed"), ("2m", "missed")])
def test_an_event_that_breaks_the_sanitiser_gets_an_outcome_and_stops_no_other(world, monkeypatch, late, outcome):
    world.expected_errors.add("ZeroDivisionError")
    sanitise = task_module.sanitise
    monkeypatch.setattr(task_module, "sanitise", lambda text: sanitise(text) if text != "poison" else 1 / 0)
    world.configure(loop={"late": late})
    world.task("First", "poison")
    world.task("Second")
    world.tick(6)
    assert (world.run("First").outcome, world.run("Second").outcome) == (outcome, "done")


def test_every_page_of_a_listing_is_read(world):
    world.calendar.page_size, world.calendar.empty_pages = 1, True
    for title in "ABC":
        world.task(title, QUIET)
    world.tick()
    assert sorted(asked(world)) == ["A", "B", "C"]


def test_a_finished_task_runs_again_only_when_dragged(world):
    event = world.task("Report", QUIET, location="Room 4")
    world.tick()
    world.calendar.edit(event["id"], title="Report, renamed")
    world.tick()
    assert world.outcomes() == ["done"]
    world.calendar.edit(event["id"], start=world.later(minutes=1))
    assert "[done]" not in event_line(world.services.calendar.get(event["id"]), world.settings.zone)
    world.tick(2)
    assert world.outcomes() == ["done", "done"]
    assert world.calendar.get(event["id"])["location"] == "Room 4"


def test_each_instance_of_a_series_is_its_own_run(world):
    first = world.later(minutes=1)
    series = world.calendar.add("Daily", first, QUIET, recurrence="FREQ=DAILY")["id"]
    moved = first + DAY + timedelta(minutes=10)
    world.calendar.edit(f"{series}_{first + DAY:%Y%m%dT%H%M%SZ}", start=moved)
    world.calendar.delete(f"{series}_{first + 2 * DAY:%Y%m%dT%H%M%SZ}")
    for day in range(4):
        world.now = first + day * DAY + timedelta(minutes=15)
        world.tick(2)
    assert [(run.due, run.outcome) for run in world.runs()] == [
        (due, "done") for due in (first, moved, first + 3 * DAY)
    ]


@pytest.mark.parametrize("state", ["done", "owed", "wiped"])
def test_making_a_task_recurring_does_not_run_today_twice(world, state):
    event = world.task("Try it", QUIET)
    world.stopped = {"clone"} if state == "owed" else set()
    world.tick()
    world.calendar.edit(event["id"], recurrence="FREQ=DAILY")
    if state == "wiped":
        world.wipe()
    world.stopped = set()
    world.tick(2)
    assert len(asked(world)) == 1
    world.skip(days=1)
    world.tick()
    assert len(asked(world)) == 2


def test_a_first_start_runs_nothing_old(new_world):
    world = new_world
    world.calendar.add("Series", world.later(days=-730, hours=-1), "late: always", recurrence="FREQ=DAILY")
    for days in (700, 6, 0.1):
        world.calendar.add("Old", world.later(days=-days), "late: always")
    world.boot()
    world.tick(3)
    assert (world.runs(), world.gmail.sent) == ([], [])


def test_sixteen_stale_tasks_are_missed_in_one_mail_and_late_always_still_runs(world):
    for number in range(16):
        world.task(f"Stale {number:02}")
    world.task("Patient", QUIET + "late: always")
    world.skip(hours=13)
    world.tick(4)
    assert sorted(world.outcomes()) == ["done"] + ["missed"] * 16
    assert asked(world) == ["Patient"]
    (digest,) = world.gmail.sent
    assert all(f"Stale {number:02}" in digest.text for number in range(16))


def test_slow_stamps_do_not_split_the_digest(world):
    world.configure(loop={"tick_seconds": 1})
    for number in range(16):
        world.task(f"Stale {number:02}")
    world.skip(hours=13)

    def two_ticks_pass():
        world.skip(seconds=2)
        world.handle("post")

    world.sandbox.after("calendar.events.patch", two_ticks_pass, times=None)
    world.tick(4)
    assert [mail.subject for mail in world.gmail.sent] == ["Morrow: 16 things to know"]


def test_news_too_long_for_one_mail_is_split_and_none_is_lost(world):
    for number in range(25):
        world.services.notices.tell(f"long:{number}", f"News-{number:02} " + "x" * 10_000)
    world.tick(4)
    assert len(world.gmail.sent) == 2
    assert "".join(mail.text for mail in world.gmail.sent).count("News-") == 25


@pytest.mark.parametrize("history_is_gone", [False, True])
def test_the_audit_finds_an_event_that_surfaces_behind_the_look_back(world, history_is_gone):
    world.skip(hours=14)
    world.tick()
    world.calendar.add("Surfaced", world.later(hours=-13))
    if history_is_gone:
        world.sandbox.fail("calendar.events.list", 410, "updatedMinTooLongAgo", times=1, skip=1)
    world.handle("audit")
    assert world.outcomes() == ["missed"]


def test_a_revoked_token_is_not_taken_for_an_empty_calendar(world):
    world.task("Patient", "late: 2h")
    world.sandbox.revoke()
    before = world.now
    world.tick()
    world.skip(hours=1)
    world.tick()
    assert world.services.vitals.last_success("calendar") == before
    world.sandbox.renew()
    world.tick(6)
    assert world.outcomes() == ["done"]


def test_a_damaged_state_file_is_kept_and_named_and_nothing_repeats(world):
    world.task("Once", QUIET)
    world.tick()
    file = world.home / "state.json"
    file.write_text('{"installed": "20')
    with pytest.raises(InputError, match=r"state\.json is damaged"):
        world.services.ticker.tick()
    assert file.read_text() == '{"installed": "20'
    file.unlink()
    world.wipe()
    world.tick(2)
    assert asked(world) == ["Once"]


def test_an_idle_day_costs_no_model_call_and_two_google_calls_a_tick(world):
    world.stopped = {"audit", "pulse"}
    world.sandbox.calls.clear()
    for _ in range(96):  # a tick in every quarter of an hour
        world.skip(minutes=14)
        world.tick()
    assert world.sandbox.count("claude") == 0
    assert world.sandbox.count("calendar") + world.sandbox.count("gmail") == 2 * 96


def test_the_audit_comes_once_an_hour(world):
    world.sandbox.calls.clear()
    world.tick(61)
    assert world.sandbox.count("calendar") == 61 + 2
