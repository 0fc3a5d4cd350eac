import pytest

from agent.knowledge.records import Records
from agent.pipeline import sensors
from agent.promises.finder import MAX_TEXT
from agent.runs.follow_up import FOLLOW_UPS_A_DAY
from agent.sandbox import call, steps

QUIET = "notify: no\n"
PROMISE = "I will send the revised budget tomorrow."


def follow_ups(world):
    return [event for event in world.calendar.events() if event["creator"]["email"] == world.sandbox.account]


def finish(world, answer, description="", title="Work"):
    world.claude.script = steps(answer)
    event = world.task(title, QUIET + description)
    world.tick(2)
    return event


def test_a_promised_next_step_leaves_exactly_one_follow_up_that_does_not_breed(world):
    parent = finish(world, "第二阶段已完成。\n后续：整理第三阶段的报告")
    (event,) = follow_ups(world)
    assert "整理第三阶段的报告" in event["description"]
    assert parent["htmlLink"] in event["description"]
    assert "remediated:calendar" in world.log()
    assert world.gmail.sent == []
    world.skip(days=1)
    world.tick(2)
    assert (world.outcomes(), len(follow_ups(world))) == (["done", "done"], 1)


def test_a_follow_up_is_at_the_time_named_and_keeps_the_tasks_condition(world):
    world.configure(verify={"private_hosts": ["127.0.0.1"]})
    world.sandbox.pages["/pages/bid"] = "Open"
    finish(world, "I will submit the bid tomorrow at 15:00.", f'verify: {world.sandbox.url}/pages/bid contains "Open"')
    assert [f"{timer.start:%d %H:%M}" for timer in world.services.timers.table.open()] == ["06 07:00"]
    world.sandbox.pages["/pages/bid"] = "Closed"
    world.skip(days=1, hours=6)
    world.tick()
    assert world.outcomes() == ["done", "skipped"]


def test_a_next_step_in_the_description_is_kept_too(world):
    finish(world, "Done.", "Draft the outline.\nNext step: write chapter two.")
    assert ["chapter two" in event["summary"] for event in follow_ups(world)] == [True]


@pytest.mark.parametrize("answer", ["No next steps.", "You should follow up with Ann.", f"> {PROMISE}"])
def test_words_that_promise_nothing_create_nothing(world, answer):
    finish(world, answer, title="Follow up on the invoice")
    assert (follow_ups(world), world.runs()[0].sensor) == ([], "pass")


@pytest.mark.parametrize(
    ("kind", "made"),
    [({}, 0), ({"all_day": True}, 1), ({"creator": "x@example.org", "organizer": "x@example.org"}, 1)],
)
def test_only_an_event_that_will_run_covers_a_promise(world, kind, made):
    world.calendar.add("Send the revised budget", world.later(days=1), **kind)
    finish(world, PROMISE)
    assert len(follow_ups(world)) == made


def test_a_promise_at_the_end_of_a_huge_answer_is_found(world):
    world.stopped = {"settle"}
    finish(world, "Done.")
    huge = "x" * MAX_TEXT + f"\n{PROMISE}"
    world.services.ledger.note(world.run("Work").id, lambda run: run.model_copy(update={"result": huge}))
    world.handle("settle")
    assert len(follow_ups(world)) == 1


def test_past_the_daily_cap_the_owner_hears_of_the_promise(world):
    for number in range(FOLLOW_UPS_A_DAY):
        world.services.flags.admit(f"follow-ups:{world.services.today()}", str(number), FOLLOW_UPS_A_DAY)
    finish(world, PROMISE)
    world.tick(2)
    assert follow_ups(world) == []
    assert "revised budget" in world.gmail.sent[0].text


def test_an_outage_delays_a_follow_up_and_loses_none(world):
    world.sandbox.fail("calendar.events.insert", 503, times=3)
    finish(world, PROMISE)
    assert (len(follow_ups(world)), world.run("Work").sensor) == (1, "remediated:calendar")


def test_a_broken_sensor_fails_open(world, monkeypatch):
    world.expected_errors.add("ZeroDivisionError")
    monkeypatch.setattr(sensors, "find_promise", lambda *arguments: 1 / 0)
    finish(world, PROMISE)
    assert (world.run("Work").settled, world.run("Work").sensor) == (True, "skipped")


def test_a_missing_log_row_is_written_when_it_can_be_and_the_event_is_stamped_once(world, monkeypatch):
    world.expected_errors.add("ZeroDivisionError")
    with monkeypatch.context() as patch:
        patch.setattr(Records, "write_row", lambda *arguments: 1 / 0)
        finish(world, "Done.")
    world.tick()
    assert world.log().count("remediated:log") == 1
    assert world.sandbox.count("calendar.events.patch") == 1


def test_a_clone_that_is_sent_back_may_schedule_its_promise(world):
    timer = call("schedule_task", title="Budget", start="2027-01-06T09:00")
    world.claude.script = steps(call("reply", body=PROMISE), timer, call("reply", body=PROMISE))
    world.gmail.deliver("Budget?")
    world.tick(2)
    assert "nothing is scheduled" in world.claude.requests[1].errors[0]
    assert [event["summary"] for event in follow_ups(world)] == ["Budget"]
    assert [mail.text.strip() for mail in world.gmail.sent] == [PROMISE]


def test_if_it_does_not_the_event_is_made_before_the_mail_leaves(world):
    world.claude.script = lambda request: PROMISE
    events_at_sending = []
    world.sandbox.before("gmail.drafts", lambda: events_at_sending.append(len(follow_ups(world))))
    world.gmail.deliver("Budget?")
    world.tick(2)
    assert (events_at_sending, len(follow_ups(world)), len(world.claude.requests)) == ([1], 1, 2)


def test_a_promise_that_the_calendar_refuses_is_not_sent_as_it_stands(world):
    world.claude.script = lambda request: f"The total is 40. {PROMISE}"
    world.sandbox.fail("calendar.events.insert", 403, "forbidden")
    world.gmail.deliver("Budget?")
    world.tick(2)
    (mail,) = world.gmail.sent
    assert "The total is 40." in mail.text
    assert "revised budget" not in mail.text


def test_an_ordinary_i_will_passes_untouched(world):
    world.claude.script = steps("I will be brief: the total is 40.")
    world.gmail.deliver("Budget?")
    world.tick()
    assert [mail.text.strip() for mail in world.gmail.sent] == ["I will be brief: the total is 40."]
    assert len(world.claude.requests) == 1
