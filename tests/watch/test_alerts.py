import errno

import pytest
from structlog.testing import capture_logs

from agent.pipeline.reconcile import AUDITED
from agent.sandbox import Sandbox
from tests.support.redis_server import RedisServer
from tests.support.waiting import wait_for

TROUBLE, RECOVERED = "Morrow needs you", "Morrow has recovered"


def test_the_heartbeat_is_once_a_tick_however_often_the_watcher_looks(watched):
    watched.world.task("Think", "notify: no")
    before = watched.pings
    for _ in range(10):
        watched.tick()
        watched.world.skip(seconds=10)
        watched.look()
    assert (watched.titles, watched.mails, watched.pings - before) == ([], [], 10)


def test_when_beat_stops_pings_stop_and_the_owner_hears_once_within_five_minutes_by_mail_too(watched):
    watched.world.stopped |= {"tick", "post"}
    watched.tick(3)
    pings = watched.pings
    watched.tick(2)
    assert watched.titles == watched.mails == [TROUBLE]
    assert "minute loop" in watched.alerts[0]["message"]
    assert watched.tick(3) == {"trouble"}
    assert watched.pings == pings
    watched.world.stopped.clear()
    watched.tick(8)
    assert watched.titles == watched.mails == [TROUBLE, RECOVERED]
    assert watched.pings == pings + 8


def test_a_revoked_token_is_one_alert_and_no_stale_mail_follows(watched):
    watched.world.sandbox.revoke()
    pings = watched.pings
    watched.tick(12)
    assert (watched.faults, watched.pings) == (["calendar", "inbox", "google"], pings)
    assert "morrow auth" in watched.alerts[0]["message"]
    watched.world.sandbox.renew()
    watched.tick(10)
    assert watched.titles == [TROUBLE, RECOVERED]
    assert watched.mails == [RECOVERED]
    assert "token" in watched.world.gmail.sent[0].text


def test_an_alert_that_gmail_would_not_take_is_not_mailed_once_it_is_over(watched):
    world = watched.world
    world.stopped.add("tick")
    fault = world.sandbox.fail("gmail", 503, retry_after=60)
    watched.tick(6)
    fault.clear()
    world.stopped.clear()
    watched.tick(5)
    assert watched.mails == [RECOVERED]


def test_with_redis_down_two_watchers_and_a_restart_still_make_one_alert(unstarted, tmp_path):
    world, redis = unstarted.world, RedisServer(tmp_path).start()
    try:
        unstarted.configure(redis={"url": redis.url})
        world.boot()
        twin = world.services.new_watcher()
        assert unstarted.look().healthy
        assert twin.check().healthy
    finally:
        redis.kill()
    for minute in range(10):
        world.skip(minutes=1)
        twin.check()
        unstarted.look()
        twin.sender.wait(30)
        if minute == 3:
            unstarted.restart()
    assert unstarted.titles == [TROUBLE]
    assert "Redis" in unstarted.alerts[0]["message"]


def test_trouble_that_comes_and_goes_is_one_incident(watched):
    for _ in range(3):
        watched.world.sandbox.revoke()
        watched.tick(3)
        watched.world.sandbox.renew()
        while not watched.look().healthy:
            watched.tick()
        watched.tick()
    assert watched.titles == [TROUBLE]


def test_a_small_fault_does_not_hide_a_dead_loop(watched):
    watched.world.stopped.add("clone")
    watched.world.task("Think")
    watched.tick(10)
    watched.world.stopped.add("tick")
    watched.tick(10)
    assert ["minute loop" in alert["message"] for alert in watched.alerts] == [False, True]


def test_a_slow_start_after_a_day_down_raises_no_alert(watched):
    world = watched.world
    for _ in range(2):  # the first is killed before it comes up
        world.skip(days=1)
        watched.restart()
        for _ in range(4):
            assert watched.look().state == "starting"
            world.skip(seconds=30)
    world.boot()
    assert watched.tick(5) == {"healthy"}
    assert watched.titles == []


def test_a_crash_loop_does_not_stay_starting(unstarted):
    for _ in range(10):
        unstarted.restart()
        unstarted.look()
        unstarted.world.skip(seconds=30)
    assert (unstarted.titles, unstarted.pings) == ([TROUBLE], 0)


def test_a_route_that_was_down_gets_both_alerts_in_order_and_the_others_get_no_repeat(watched):
    world = watched.world
    with Sandbox() as other:
        watched.configure(alerts={"urls": [other.url.replace("http", "json") + "/hooks/other", watched.route]})
        fault = other.fail("hook", 500)
        world.stopped.add("tick")
        watched.tick(5)
        world.stopped.clear()
        watched.tick(5)
        watched.restart()
        fault.clear()
        watched.tick(8)
        assert [RECOVERED in hook.body for hook in other.hooks] == [False, True]
    assert watched.titles == [TROUBLE, RECOVERED]


def test_a_route_that_hangs_holds_up_neither_the_heartbeat_nor_another_route(watched):
    world = watched.world
    with Sandbox() as slow:
        watched.configure(alerts={"urls": [slow.url.replace("http", "json") + "/hooks/slow?rto=60", watched.route]})
        fault = slow.hang("hook")
        world.services.notices.alert("one", "Morrow gave up on a run", "Why.")
        pings = watched.pings
        world.tick()
        assert watched.watcher.check().healthy
        wait_for(lambda: fault.struck.is_set() and watched.titles and watched.pings > pings, "the others")
        assert slow.hooks == []
        fault.clear()
        watched.watcher.sender.wait(30)


def test_a_disk_too_full_for_the_record_still_makes_one_alert(watched, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("agent.watch.state.write_text", full)
    watched.world.stopped.add("tick")
    watched.tick(10)
    assert watched.titles == [TROUBLE]


def test_a_damaged_record_does_not_silence_the_watcher(watched):
    (watched.world.home / "watch.json").write_bytes(b"\xff{")
    watched.world.stopped.add("tick")
    watched.tick(10)
    assert watched.titles == [TROUBLE]


def test_one_off_alerts_that_come_together_go_out_together_and_not_by_mail(watched):
    for key in "ab":
        watched.world.services.notices.alert(key, "Morrow gave up on a run", f"Run {key}.")
    watched.tick(3)
    assert (watched.titles, watched.mails) == (["Morrow gave up on a run (+1)"], [])


def test_one_off_alerts_are_closed_even_with_no_route(watched):
    watched.configure(alerts={"urls": []})
    watched.world.services.notices.alert("a", "Morrow gave up on a run", "Why.")
    watched.tick()
    assert watched.world.services.notices.alerts.open() == []


def test_failing_routes_keep_their_urls_out_of_the_log_and_the_record(watched, capfd, caplog):

    caplog.set_level("INFO")
    watched.world.sandbox.fail("hook", 500)
    watched.world.services.notices.alert("a", "Morrow gave up on a run", "Why.")
    with capture_logs() as lines:
        watched.tick()
    said = str(lines) + caplog.text + "".join(capfd.readouterr()) + (watched.world.home / "watch.json").read_text()
    assert "the heartbeat was refused" in said
    assert "an alert was not delivered" in said
    assert "/hooks/" not in said


def test_when_only_gmail_fails_for_an_hour_health_names_the_inbox_and_tasks_go_on(watched):
    world = watched.world
    fault = world.sandbox.fail("gmail", 503, retry_after=60)
    watched.tick(5)
    world.task("Think", "notify: no")
    watched.tick()
    for _ in range(5):
        world.skip(minutes=10)
        watched.tick()
    assert watched.faults == ["inbox"]
    assert world.outcomes() == ["done"]
    fault.clear()
    watched.tick(5)
    assert watched.titles == [TROUBLE, RECOVERED]


@pytest.mark.parametrize(("status", "words"), [(401, "invalid x-api-key"), (400, "Your credit balance is too low")])
def test_when_every_call_is_refused_calls_back_off_and_there_is_one_alert(watched, status, words):
    world = watched.world
    fault = world.sandbox.fail("claude", status, message=words)
    for number in range(3):
        world.task(f"Task {number}", "late: 10m")
    watched.tick(20)
    world.skip(hours=3)
    watched.tick(5)
    assert world.sandbox.count("claude") <= 8
    assert watched.titles == [TROUBLE]
    assert "ANTHROPIC_API_KEY" in watched.alerts[0]["message"]
    fault.clear()
    world.task("Works")
    watched.tick(5)
    assert watched.titles == [TROUBLE, RECOVERED]


def test_lasting_trouble_gets_a_reminder_after_twelve_hours(watched):
    watched.world.stopped.add("tick")
    watched.tick(5)
    for _ in range(13):
        watched.world.skip(hours=1)
        watched.look()
    assert watched.titles == [TROUBLE, "Morrow still needs you"]


def test_a_blip_of_the_model_is_no_alert(watched):
    watched.world.sandbox.fail("claude", 529, times=2)
    watched.world.task("Think")
    assert watched.tick(6) == {"healthy"}
    assert (watched.world.outcomes(), watched.titles) == (["done"], [])


def test_a_due_event_that_cannot_be_opened_turns_health_red_and_runs_once_it_can(watched, monkeypatch):
    watched.world.expected_errors.add("TypeError")
    watched.world.task("Think", "notify: no")
    with monkeypatch.context() as broken:
        broken.setattr("agent.pipeline.calendar_sense.clean_title", None)
        watched.tick(6)
        assert (watched.faults, watched.titles) == (["calendar"], [TROUBLE])
    watched.tick(5)
    assert (watched.world.outcomes(), watched.titles) == (["done"], [TROUBLE, RECOVERED])


def test_an_audit_that_keeps_failing_turns_health_red(watched, monkeypatch):
    watched.world.expected_errors.add("TypeError")
    with monkeypatch.context() as broken:
        broken.setattr("agent.pipeline.reconcile.TimerAudit.reconcile", None)
        watched.world.services.flags.clear(AUDITED)
        watched.tick(9)
        assert (watched.faults, watched.titles) == (["audit"], [TROUBLE])
    watched.tick(5)
    assert watched.titles == [TROUBLE, RECOVERED]


def test_news_that_never_gets_into_a_digest_turns_health_red(watched, monkeypatch):
    watched.world.expected_errors.add("TypeError")
    monkeypatch.setattr("agent.messaging.digest.Digest.queue_if_due", None)
    watched.world.services.notices.tell("news", "Something failed.")
    watched.world.skip(minutes=120)
    watched.tick(9)
    assert (watched.faults, watched.titles) == (["outbox"], [TROUBLE])


def test_an_alert_about_a_read_only_vault_names_the_cause_and_the_next_step(watched, monkeypatch):
    def read_only(path, text):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr("agent.knowledge.records.write_text", read_only)
    watched.world.task("Think", "notify: no")
    watched.tick(9)
    (alert,) = watched.alerts
    assert "Read-only file system" in alert["message"]
    assert watched.look().faults[0].fix in alert["message"]


def test_an_outage_of_the_calendar_is_named_in_the_alert_and_in_status_and_not_in_public(watched):
    watched.world.sandbox.fail("calendar", 503, retry_after=30)
    watched.tick(6)
    status = watched.world.services.status
    for text in (watched.alerts[0]["message"], status.markdown()):
        assert "503" in text
        assert "morrow status" not in text
    assert "503" not in str(status.health().public())


def test_status_still_warns_after_an_alert_was_given_up(watched):
    watched.configure(heartbeat={"url": ""})
    watched.world.sandbox.fail("hook", 500)
    watched.world.services.notices.alert("a", "Morrow gave up on a run", "Why.")
    watched.tick()
    watched.world.skip(days=3)
    watched.tick()
    assert "An alert has not been delivered" in watched.world.services.status.markdown()


def test_status_warns_while_the_heartbeat_is_refused(watched):
    fault = watched.world.sandbox.fail("hook", 404)
    watched.tick(5)
    assert "Check heartbeat.url" in watched.world.services.status.markdown()
    fault.clear()
    watched.tick()
    assert watched.world.services.status.read().warnings == []
