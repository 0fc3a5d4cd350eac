"""The stores, the clock or the account are not the ones that Morrow left."""

import shutil
from datetime import timedelta
from unittest.mock import patch

import pytest

from agent.sandbox import call, steps
from agent.store.connection import Store
from tests.clones.scenes import FRIEND, play, question, sent_to, told
from tests.support.installs import OtherInstall, tick_together, whole_store

EIGHT_HOURS = timedelta(hours=8)


def faults(world):
    return {check.name: f"{check.detail} {check.cause} {check.fix}" for check in world.services.status.health().faults}


def replies(world):
    return sorted(mail.subject for mail in world.gmail.sent if mail.subject.startswith("Re: "))


def hold_a_mail(world):
    play(world, call("send_mail", to=[FRIEND], subject="Invoice", body="Please pay."))
    world.claude.script = steps()
    return question(world)


def set_clock_error(world, error):
    """The machine's clock moves, and the servers' does not."""
    true = world.sandbox.clock()
    world.now = true + error
    world.sandbox.clock = lambda: world.now - error


def records(state):
    return {key: entry.value for key, entry in state.without("leases", "flag:").keys.items()}


def states_of_redis_during(world, happening):
    store, states, transact = whole_store(world), [], Store.transact

    def remember(self, decide):
        state = store.dump()
        if not states or records(state) != records(states[-1]):
            states.append(state)
        return transact(self, decide)

    with patch.object(Store, "transact", remember):
        happening()
    return states


def test_an_approved_mail_goes_once_wherever_redis_is_cut(world):
    asked, code = hold_a_mail(world)
    world.gmail.deliver(f"approve {code}", reply_to=asked)
    states = states_of_redis_during(world, world.tick)
    assert len(sent_to(world, FRIEND)) == 1
    assert len(states) > 10
    home_state, named = world.services.state.path.read_bytes(), 0
    for state in states:
        whole_store(world).load(state)
        world.services.state.path.write_bytes(home_state)
        was_waiting = world.services.approvals.table.open() or any(
            FRIEND in each.to for each in world.services.outgoing.open()
        )
        before = len(world.gmail.sent)
        world.tick(3)
        assert len(sent_to(world, FRIEND)) == 1
        assert world.services.approvals.held() == []
        if was_waiting:
            named += 1
            assert any("older records" in mail.text and "Invoice" in mail.text for mail in world.gmail.sent[before:])
    assert named > 3
    assert (world.services.pause.is_on(), faults(world)) == (False, {})


def test_a_task_that_acted_is_not_run_again_by_an_older_ledger_and_new_work_goes_on(world):
    world.stopped.add("clone")
    world.task("Write")
    world.tick()
    earlier = whole_store(world).dump()
    world.stopped = {"settle"}
    world.claude.script = steps(call("send_mail", to=[world.sandbox.owner], subject="Once", body="Hello."))
    world.tick()
    whole_store(world).load(earlier)
    world.stopped.clear()
    world.claude.script = steps()
    world.task("Next")
    world.tick(2)
    assert [mail.subject for mail in world.gmail.sent].count("Once") == 1
    assert (world.run("Write").error_reason.code, world.run("Next").outcome) == ("runs.lost_track", "done")


def test_a_redis_that_lost_only_idle_minutes_costs_nothing(world):
    hold_a_mail(world)
    earlier = whole_store(world).dump()
    world.tick(3)
    whole_store(world).load(earlier)
    world.tick(2)
    assert len(world.services.approvals.held()) == 1
    assert "older records" not in told(world)


def test_an_idle_minute_makes_one_call_to_each_service(world):
    world.tick(2)
    world.sandbox.calls.clear()
    world.tick(4)
    assert [each.name for each in world.sandbox.calls if each.name.startswith("calendar")] == [
        "calendar.events.list"
    ] * 4


def test_a_second_install_stands_by_and_says_why(world, tmp_path):
    second = OtherInstall(world, tmp_path / "second")
    second.boot()
    task = world.task("Once")
    for number in range(3):
        world.gmail.deliver("Hello?", subject=f"Mail {number}")
    tick_together(second, world, times=3)
    assert replies(world) == [f"Re: Mail {number}" for number in range(3)]
    assert world.calendar.get(task["id"])["location"].startswith("done")
    assert second.runs() == []
    assert faults(world) == {}
    assert "morrow take-over" in faults(second)["standby"]


@pytest.mark.parametrize("calendar_id", ["morrow@group.calendar.google.com", None], ids=["google", "built in"])
def test_after_a_take_over_the_old_install_does_not_act_even_in_its_next_tick(new_world, tmp_path, calendar_id):
    world = new_world.configure(google={"calendar_id": calendar_id})
    world.boot()
    second = OtherInstall(world, tmp_path / "second")
    second.boot()
    assert second.services.continuity.take_over()
    world.gmail.deliver("Hello?", subject="Mail")
    tick_together(world, second, times=2)
    assert replies(world) == ["Re: Mail"]
    assert (second.outcomes("mail"), faults(second)) == (["done"], {})
    assert "standby" in faults(world)

    world.services.continuity.take_over()  # its own run for that mail is still owed
    world.gmail.deliver("Hello again?", subject="Next")
    tick_together(second, world, times=3)
    assert replies(world) == ["Re: Mail", "Re: Next"]
    assert (faults(world), "standby" in faults(second)) == ({}, True)


def test_a_take_over_in_the_middle_of_a_run_stops_it_before_its_effect(world, tmp_path):
    second = OtherInstall(world, tmp_path / "second")

    def take_over():
        second.services.continuity.take_over()
        world.skip(seconds=10)

    world.sandbox.before("claude", take_over)
    play(world, call("send_mail", to=[world.sandbox.owner], subject="Late", body="Hello."))
    assert (world.gmail.sent, world.run("Job").outcome) == ([], None)


def test_of_two_copies_of_one_home_the_later_to_start_works(world, tmp_path):
    shutil.copytree(world.home, tmp_path / "copy")
    copy = OtherInstall(world, tmp_path / "copy")
    whole_store(copy).load(whole_store(world).dump())
    copy.boot()
    world.gmail.deliver("Hello?", subject="Mail")
    tick_together(world, copy, times=2)
    world.restart()
    world.boot()
    assert replies(world) == ["Re: Mail"]
    assert (faults(copy), "standby" in faults(world)) == ({}, True)


def test_workers_that_share_a_redis_are_one_install(world, tmp_path):
    worker = OtherInstall(world, tmp_path / "worker", database=0)
    worker.boot()
    world.gmail.deliver("Hello?", subject="Mail")
    tick_together(worker, world, times=3)
    assert (replies(world), faults(world), faults(worker)) == (["Re: Mail"], {}, {})
    assert worker.services.state.read().installed == world.services.state.read().installed


def test_the_holder_keeps_the_account_through_a_wipe_and_the_owner_keeps_the_description(new_world):
    calendar = new_world.calendar.by_id[new_world.sandbox.calendar_id]
    calendar.description = "My agent's list."
    new_world.boot()
    new_world.wipe()
    new_world.restart()
    new_world.boot()
    new_world.tick()
    assert faults(new_world) == {}
    assert calendar.description.startswith("My agent's list.\n")
    assert calendar.description.count("Morrow install: ") == 1


def test_a_calendar_that_refuses_the_name_is_still_worked_and_asked_once(new_world):
    new_world.calendar.by_id[new_world.sandbox.calendar_id].role = "writer"
    new_world.boot()
    new_world.task("Job")
    new_world.tick(3)
    assert (new_world.outcomes(), new_world.sandbox.count("calendar.calendars.patch")) == (["done"], 1)


@pytest.mark.parametrize("error", [EIGHT_HOURS, -EIGHT_HOURS])
def test_a_first_start_on_a_wrong_clock_loses_nothing_and_obeys_nothing_old(new_world, error):
    world = new_world
    world.gmail.deliver("Before the start.", subject="Old")
    world.skip(hours=1)
    set_clock_error(world, error)
    world.boot()
    world.tick()
    world.gmail.deliver("Hello?", subject="New")
    world.tick()
    assert "480 minutes" in faults(world)["clock"]
    assert replies(world) == []
    set_clock_error(world, timedelta(0))
    world.tick(2)
    assert (replies(world), faults(world)) == (["Re: New"], {})


def test_nothing_is_decided_while_the_clock_has_jumped(world):
    world.configure(plan={"enabled": True, "at": "17:00", "window": "23:00-23:30"})
    hold_a_mail(world)
    world.calendar.add("Soon", world.later(minutes=10))
    world.calendar.add("Evening", world.later(hours=8))
    world.claude.requests.clear()
    set_clock_error(world, EIGHT_HOURS)
    world.queue.append(("chain", ""))  # beat's evening entry may come before any tick
    world.tick(3)
    assert "clock" in faults(world)
    assert ([run.title for run in world.runs()], world.claude.requests) == (["Job"], [])
    set_clock_error(world, timedelta(0))
    world.tick(8)
    assert [(run.title, run.outcome) for run in world.runs()] == [("Job", "done"), ("Soon", "done")]
    assert len(world.services.approvals.held()) == 1


def test_mail_is_answered_while_the_calendar_cannot_be_asked(world):
    world.sandbox.fail("calendar", 503)
    world.skip(hours=1)
    world.gmail.deliver("Hello?", subject="Mail")
    world.tick()
    assert replies(world) == ["Re: Mail"]


@pytest.mark.parametrize("has_copy", [True, False], ids=["now", "a ledger of format 1"])
def test_a_removed_state_file_is_rebuilt_and_waiting_work_is_done(world, has_copy):
    play(world)
    world.skip(minutes=1)
    world.gmail.deliver("Hello?", subject="Mail")
    world.task("Waiting", "late: always")
    world.skip(hours=2)
    world.services.state.path.unlink()
    if not has_copy:
        world.redis.client.delete("morrow:state", "morrow:position")
        world.calendar.by_id[world.sandbox.calendar_id].description = ""
    world.restart()
    world.boot()
    world.tick()
    assert (replies(world), world.run("Waiting").outcome, faults(world)) == (["Re: Mail"], "done", {})


def test_a_rebuilt_state_file_keeps_the_pause(world):
    world.services.pause.start()
    world.tick()
    world.services.state.path.unlink()
    world.tick()
    assert world.services.pause.is_on()


@pytest.mark.parametrize("damage", [b"garbage" * 999, b"", None], ids=["garbage", "emptied", "removed"])
def test_a_lost_memory_is_named_until_it_is_back(world, damage):
    memory = world.services.memory
    memory.add("The owner likes tea.", source="test", now=world.now)
    world.tick()
    good = memory.path.read_bytes()
    memory.path.unlink() if damage is None else memory.path.write_bytes(damage)
    if not damage:
        for number in range(3):
            memory.add(f"A new fact, number {number}.", source="test", now=world.now)
    world.tick()
    assert "memory.db" in faults(world)["memory"]
    memory.path.write_bytes(good)
    assert faults(world) == {}


def test_a_conversation_that_vanishes_with_a_message_waiting_is_named(world):
    world.stopped.add("clone")
    world.services.conversation.post("Pay the rent")
    world.tick()
    (world.home / "messages.db").unlink()
    world.stopped.clear()
    world.services.conversation.post("A new one")
    world.tick()
    assert "messages.db" in faults(world)["conversation"]


def test_a_held_mail_whose_record_cannot_be_read_is_named_once(world):
    _, code = hold_a_mail(world)
    world.redis.client.set(f"morrow:approval:{code}", '{"key": "')
    for _ in range(2):
        world.tick()
        world.skip(hours=1)
        world.tick(3)
    assert told(world).count(f"set aside: approval:{code}") == 1


def test_forgetting_every_memory_is_no_loss(world):
    entry = world.services.memory.add("The owner likes tea.", source="test", now=world.now)
    world.tick()
    world.services.memory.forget(entry.id)
    assert faults(world) == {}


def test_a_vanished_vault_is_named_even_after_morrow_has_made_a_new_one(world):
    play(world)
    world.tick()
    shutil.rmtree(world.home / "vault")
    play(world, title="Second")
    assert (world.home / "vault").exists()
    assert "accept-loss" in faults(world)["vault"]


def test_an_outage_is_logged_once(world, capfd):
    world.sandbox.fail("calendar", 503)
    capfd.readouterr()
    world.tick(6)
    assert "".join(capfd.readouterr()).count("step=calendar") == 1
