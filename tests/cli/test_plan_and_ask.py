import threading

import pytest

from agent.sandbox import call, steps
from tests.support.waiting import wait_for

TASKS = [{"start": f"1{hour}:00", "minutes": 5, "title": f"Task {hour}", "description": ""} for hour in range(1, 4)]


@pytest.fixture
def planning(world, morrow):
    world.configure(plan={"enabled": True})
    world.claude.script = steps(call("plan_tasks", tasks=TASKS), "A light day.")
    return world


def test_plan_with_no_worker_plans_here_and_planning_again_adds_nothing(planning, morrow):
    said = morrow("plan")
    assert said.code == 0
    assert "A light day." in said.out and "12:00 Task 2" in said.out
    assert "runs here" in said.err
    assert planning.run("Plan 2027-01-06").settled
    assert morrow("plan", "2027-01-06").code == 0
    assert len(planning.calendar.events()) == 3


def test_plan_leaves_the_work_to_a_live_worker_and_shows_its_progress(planning, morrow, monkeypatch):
    told = []
    monkeypatch.setattr("agent.cli.wait.remark", told.append)
    planning.services.vitals.succeeded("clones")
    planning.sandbox.before("claude", lambda: wait_for(lambda: "3 slots written so far." in told, "progress"), skip=1)
    worker = threading.Thread(target=lambda: (wait_for(lambda: planning.queue, "a wake-up"), planning.drain()))
    worker.start()
    said = morrow("plan")
    worker.join()
    assert said.code == 0 and "13:00 Task 3" in said.out
    assert "3 slots written so far." in told and not any("runs here" in each for each in told)


def test_a_dry_run_shows_the_plan_and_writes_nothing(planning, morrow):
    said = morrow("plan", "--dry-run")
    assert said.code == 0 and "11:00 Task 1" in said.out
    assert planning.calendar.events() == [] and planning.runs("plan:") == []


def test_a_plan_shows_titles_as_they_are_on_the_calendar(planning, morrow):
    title = "Read [2] *if* x < 3 | _y_"
    planning.claude.script = steps(call("plan_tasks", tasks=[{"start": "11:00", "title": title}]), "Ok.")
    for words in (["plan", "--dry-run"], ["plan"], ["runs"]):
        assert title in morrow(*words).out


def test_a_paused_plan_says_so_and_stays_owed_but_a_dry_run_does_not(planning, morrow):
    morrow("pause")
    said, dry = morrow("plan"), morrow("plan", "--dry-run")
    assert (said.code, dry.code) == (1, 1)
    assert "paused" in said.err and "stays owed" in said.err and "dropped" in dry.err
    assert [run.id for run in planning.services.ledger.owed()] == ["plan:2027-01-06"]


def test_an_interrupted_dry_run_is_taken_from_the_worker_that_has_it(planning, morrow, monkeypatch):
    def interrupted(services, run, timeout):
        assert services.ledger.take_if(run.id, lambda run, leases: True)
        raise KeyboardInterrupt

    monkeypatch.setattr("agent.cli.wait.follow", interrupted)
    assert morrow("plan", "--dry-run").code == 130
    assert planning.outcomes("preview:") == ["cancelled"] and not planning.services.leases.live()


def test_plan_names_an_outage_or_the_budget_and_stops_waiting(planning, morrow):
    planning.sandbox.fail("claude", 529)
    said = morrow("plan", "--timeout", "0.2")
    assert said.code == 1 and "outage (Claude" in said.err and "stays owed" in said.err
    planning.configure(budget={"daily_usd": 0})
    said = morrow("plan", "2027-01-07")
    assert said.code == 1 and "budget" in said.err and "stays owed" in said.err
    assert planning.outcomes("plan:") == [None, None]


@pytest.mark.parametrize(("date", "cause"), [("2027-01-04", "cannot be planned"), ("soon", "not a date")])
def test_a_date_that_cannot_be_planned_is_named(planning, morrow, date, cause):
    said = morrow("plan", date)
    assert said.code == 1 and cause in said.err and planning.runs() == []


def test_ask_prints_the_whole_answer_runs_once_and_mails_nothing(world, morrow):
    world.skip(microseconds=5000)
    answer = "四 " * 2000 + "end"
    world.claude.script = steps(answer)
    said = morrow("ask", "model: light\nWhat does <b>x</b> & y\nmean?")
    assert (said.code, said.out) == (0, answer + "\n")
    world.tick(3)
    (request,) = world.claude.requests
    assert "What does <b>x</b> & y\nmean?" in request.prompt and request.model == world.settings.model.light
    assert world.outcomes() == ["done"] and world.gmail.sent == []


def test_ask_exits_1_with_the_reason_when_the_clone_gives_up(world, morrow):
    world.claude.script = steps(call("give_up", reason="No such file."))
    said = morrow("ask", "Read", "it")
    assert (said.code, said.out) == (1, "") and "No such file." in said.err


@pytest.mark.parametrize("question", [" ", "x" * 9000, "model: huge\nHello"])
def test_a_question_that_cannot_run_leaves_no_event(world, morrow, question):
    assert morrow("ask", question).code == 1
    assert world.calendar.events() == []
