from agent.sandbox import call, steps


def test_a_due_task_runs_once_and_is_stamped(world):
    event = world.task("Say hello")
    world.tick(3)
    assert world.outcomes("task:") == ["done"]
    assert len(world.claude.requests) == 1
    assert world.calendar.get(event["id"])["location"] == "done: Done."
    assert [mail.subject for mail in world.gmail.sent] == ["Say hello"]
    assert "Say hello" in world.log()


def test_the_first_request_for_a_trivial_task_is_small(world):
    world.task("Say hello")
    world.tick()
    assert world.claude.requests[0].size <= 6000


def test_an_owners_mail_gets_one_answer_in_its_thread(world):
    world.claude.script = steps(call("reply", body="Four."))
    mail = world.gmail.deliver("What is two and two?")
    world.tick(3)
    assert [(each.text.strip(), each.thread_id) for each in world.gmail.sent] == [
        ("Four.", world.gmail.get(mail).thread_id)
    ]
    assert "morrow-handled" in world.gmail.labels(mail)


def test_an_empty_day_is_backfilled_and_tomorrow_is_planned(new_world):
    world = new_world.configure(plan={"enabled": True})
    tasks = [{"start": f"1{hour}:00", "minutes": 5, "title": f"Task {hour}", "description": ""} for hour in range(1, 7)]
    world.claude.script = lambda request: (
        call("plan_tasks", tasks=tasks) if "plan_tasks" in request.tools and not request.turn else "Done."
    )
    world.boot()
    world.skip(hours=10, minutes=44)
    world.tick(4)
    assert {run.id: run.outcome for run in world.runs("plan:")} == {
        "plan:2027-01-05:backfill": "done",
        "plan:2027-01-06": "done",
    }
    assert len(world.calendar.events()) == 12
    assert world.outcomes("task:") == ["missed"] * 6
