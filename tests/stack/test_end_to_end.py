"""The main job, through real workers, with real kills."""

import threading
import time
from datetime import timedelta

import psutil
import pytest

from agent.sandbox import call
from tests.support.stack import Stack, is_alive
from tests.support.waiting import wait_for

PLAN = [{"start": f"1{hour}:00", "minutes": 5, "title": f"Step {hour}", "description": ""} for hour in range(6)]


def mail_the_owner(stack, subject):
    return call("send_mail", to=[stack.sandbox.owner], subject=subject, body="Here it is.")


def mails(stack):
    """Not the alerts, which a slow start after a kill may rightly raise."""
    return [mail for mail in stack.sandbox.gmail.sent if not mail.subject.startswith("Morrow ")]


def subjects(stack):
    return [mail.subject for mail in mails(stack)]


def do_a_task(stack, title):
    event = stack.task(title, "notify: no")
    wait_for(lambda: stack.outcomes(f"task:{event['id']}") == ["done"], title)
    return event


def let_ticks_pass(stack, count=2):
    for _ in range(count):
        stack.ready()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """On a private Redis, in a home whose path is too long for a socket."""
    home = tmp_path_factory.mktemp("stack") / ("我的 home #1? " * 8).strip()
    with Stack(home, plan={"enabled": True, "min_events": 0, "at": "23:59:59", "evening_mail": False}) as stack:
        stack.sandbox.claude.script = lambda request: (
            call("plan_tasks", tasks=PLAN) if "plan_tasks" in request.tools and not request.turn else "Done."
        )
        yield stack


def test_a_due_task_runs_once_and_the_log_is_quiet_and_keeps_its_words_out(stack):
    event = do_a_task(stack, "Ring the notary")
    wait_for(lambda: stack.sandbox.calendar.get(event["id"]).get("location"), "the stamp")
    lines = stack.output.count("\n")
    let_ticks_pass(stack)
    assert sum("Ring the notary" in request.prompt for request in stack.sandbox.claude.requests) == 1
    assert stack.output.count("\n") == lines
    assert "notary" not in stack.output


def test_celery_call_plans_a_day(stack):
    day = stack.services.today() + timedelta(days=3)
    assert stack.celery("call", "morrow.plan", f'--args=["{day}"]').returncode == 0
    wait_for(lambda: stack.outcomes(f"plan:{day}") == ["done"], "the plan")
    assert len([event for event in stack.sandbox.calendar.events() if str(day) in str(event["start"])]) == len(PLAN)


def test_work_goes_on_through_five_restarts_of_redis_and_the_ledger_is_kept(stack):
    workers = stack.pid_of("pipeline"), stack.pid_of("clones")
    held = stack.sandbox.hang("claude.messages", times=1)
    long_task = stack.task("Sit through it all", "notify: no")
    wait_for(held.struck.is_set, "the model call")
    for number in range(5):
        psutil.Process(stack.pid_of("redis")).kill()
        do_a_task(stack, f"After restart {number}")
    held.clear()
    wait_for(lambda: stack.outcomes(f"task:{long_task['id']}") == ["done"], "the long task")
    assert [run.outcome for run in stack.runs("task:") if "After restart" in run.title] == ["done"] * 5
    assert (stack.pid_of("pipeline"), stack.pid_of("clones")) == workers


def test_dead_parts_are_started_again_and_their_pools_die_with_them(stack):
    pools = [psutil.Process(pid) for pid in stack.children_of("clones")]
    assert len(pools) == stack.settings.clones.slots
    for role in ("pipeline", "clones"):
        psutil.Process(stack.pid_of(role)).kill()
    wait_for(lambda: not any(map(is_alive, pools)), "the pools to die")
    do_a_task(stack, "After the deaths")
    let_ticks_pass(stack)


@pytest.mark.timeout(400)
def test_a_task_and_a_mail_each_have_one_effect_through_three_kills(tmp_path):
    """The task is killed in its model call and twice in its recovery. The mail: in its call, its draft and its send."""
    with Stack(tmp_path / "home") as stack:
        sandbox, task_may_end, mail_may_end = stack.sandbox, threading.Event(), threading.Event()

        def script(request):
            if request.turn:
                return "Done."
            if "Write the report" in request.prompt:
                task_may_end.wait(400)
                return mail_the_owner(stack, "Report")
            mail_may_end.wait(400)
            return call("reply", body="Four.")

        def asked(words):
            return sum(words in request.prompt for request in sandbox.claude.requests)

        def kill_when_the_task_has_asked(times):
            wait_for(lambda: asked("Write the report") >= times, "the task's model call")
            stack.kill()
            killed.set()

        def restart_and_kill_after(name, times):
            killed.clear()
            sandbox.after(name, lambda: kill_when_the_task_has_asked(times))
            stack.start(wait=False)
            wait_for(killed.is_set, f"the kill after {name}", timeout=120)

        sandbox.claude.script, killed = script, threading.Event()
        stack.task("Write the report")
        mail = sandbox.gmail.deliver("What is two and two?")
        wait_for(lambda: asked("two and two"), "the mail's model call")
        kill_when_the_task_has_asked(1)
        mail_may_end.set()
        restart_and_kill_after("gmail.drafts.create", 2)
        assert (len(sandbox.gmail.drafts), mails(stack)) == (1, [])
        restart_and_kill_after("gmail.drafts.send", 3)
        assert len(mails(stack)) == 1
        task_may_end.set()
        stack.start(wait=False)
        wait_for(lambda: stack.outcomes() == ["done", "done"], "both runs", timeout=120)
        wait_for(lambda: "morrow-handled" in sandbox.gmail.labels(mail) and "Report" in subjects(stack), "settling")
        let_ticks_pass(stack)
        assert [mail.text.split()[0] for mail in mails(stack)] == ["Four.", "Here"]


def test_two_instances_do_a_long_task_once_and_the_survivor_takes_over(tmp_path, redis_server):
    first = Stack(tmp_path / "home", redis=redis_server, started=False)
    second = Stack(first.home, first.sandbox, redis_server, started=False)
    sandbox = first.sandbox
    with first, second:
        for each in (first, second):
            each.start(wait=False)
        for each in (first, second):
            each.ready()
        sandbox.claude.script = lambda request: "Done." if request.turn else mail_the_owner(first, "Report")

        held = sandbox.hang("claude.messages", times=1)
        first.task("Think for longer than a lease")
        wait_for(held.struck.is_set, "the model call")
        beyond = time.monotonic() + first.settings.loop.lease_seconds + 1
        wait_for(lambda: time.monotonic() > beyond, "a lease and a tick to pass")
        assert sandbox.count("claude.messages") == 1

        # Only the one that holds the run has a connection open to the sandbox from its clone worker.
        (holder,) = [each for each in (first, second) if is_calling(each)]
        holder.kill()
        wait_for(lambda: first.outcomes() == ["done"] and subjects(first), "the survivor to finish it")
        let_ticks_pass(second if holder is first else first)
        assert subjects(first) == ["Report"]
        assert first.runs()[0].attempts == 2


def is_calling(stack):
    connections = [each for pid in stack.children_of("clones") for each in psutil.Process(pid).net_connections()]
    return any(each.raddr and each.raddr.port == stack.sandbox.port for each in connections)
