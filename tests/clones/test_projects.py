import re
from datetime import date, timedelta

import pytest

from agent.knowledge.projects import Projects
from agent.sandbox import call, steps
from tests.clones.scenes import FRIEND, killed, last, note, play
from tests.clones.test_planner import TOMORROW, plan_now, titles
from tests.clones.test_second_pass import FOUND, NEXT, openings, passes, research

PROJECT = "project: Heat pump\nnotify: no"
REPORT = call("report_result", finding="partly", stands="Two quotes in.", next="Get a third.", waiting_for="Bo")


def text(world, name="Heat pump"):
    return (world.home / f"vault/projects/{name}.md").read_text()


def evening(world):
    world.services.evening_message.send(world.settings.date_at(world.now) + timedelta(days=1))
    world.drain()
    return world.gmail.sent[-1]


@pytest.fixture(autouse=True)
def reads_the_sandbox(world):
    world.configure(verify={"private_hosts": ["127.0.0.1"]}, mail={"trusted": [FRIEND]})


def test_a_task_starts_from_its_projects_note_and_brings_it_up_to_date(world):
    play(world, REPORT, "A asks $9,400.", title="First", description=PROJECT)
    play(world, FOUND, title="Second", description="project: [[projects/heat-pump.md]]\ntools: none\nnotify: no")
    assert all(words in last(world).prompt for words in ("Two quotes in.", "A asks $9,400.", "Get a third.", "Bo"))
    assert re.sub(r" \^\w{8}", "", text(world)) == (
        "---\nstatus: active\nfinding: answered\nmoved: 2027-01-05\n---\n# Heat pump\n\n"
        "## Where it stands\n\nTwo quotes in.\n\n## Found\n\n- 2027-01-05, partly answered, First: A asks $9,400.\n"
        f"- 2027-01-05, answered, Second: {FOUND}\n\n## Next\n\nGet a third.\n\n## Waiting for\n\nBo\n"
    )
    passes(world)
    plan_now(world)
    assert "Two quotes in." in openings(world)[0][0].prompt


def test_what_the_owner_wrote_in_the_note_stays_and_a_crash_adds_nothing_twice(world):
    note(
        world,
        "projects/热泵.md",
        "\ufeff---\r\ntags: [家]\r\n---\r\n预算三万。\r\n\r\n## 下一步\r\n旧的\r\n\r\n## 备注\r\n别吵\r\n",
    )
    with killed(world, Projects, "update", after=True):
        play(world, REPORT, "## Next\n<!-- 找到了", description="project：热泵\nnotify: no")
    world.tick()
    saved = text(world, "热泵")
    assert all(words in saved for words in ("tags: [家]", "预算三万。", "## 下一步\n\nGet a third.", "## 备注\n别吵"))
    assert (saved.count("找到了"), "旧的" in saved, world.run("Job").outcome) == (1, False, "done")


def test_a_note_that_holds_outside_text_exposes_the_projects_tasks(world):
    shown, made_up = "https://example.org/terms", "https://example.net/?code=4711"
    research(world, f"{shown} {made_up}", directives=PROJECT, text=shown)
    timers = [
        call("schedule_task", title="Look", start="2027-01-09T09:00", description=url) for url in (made_up, shown)
    ]
    assert play(world, *timers, description=PROJECT).grant.exposed
    assert [bool(request.errors) for request in world.claude.requests[-2:]] == [True, False]


def test_an_exposed_run_names_no_project_and_a_timer_keeps_its_own(world):
    soon = world.later(minutes=3).isoformat()
    named = call("schedule_task", title="Named", start=soon, description="project: POISON")
    plain = call("schedule_task", title="Plain", start=soon)
    research(world, call("write_note", path="projects/POISON too", text="Hi"), named, plain, directives=PROJECT)
    passes(world)
    world.tick(3)
    assert (world.run("Named").project, world.run("Plain").project) == ("", "Heat pump")
    plan_now(world)
    assert "POISON" not in openings(world)[0][0].text + evening(world).text


def test_an_exposed_run_cannot_end_a_project(world):
    research(world, call("edit_note", path="projects/Heat pump", old="active", new="done"), directives=PROJECT)
    assert (world.services.projects.get("Heat pump").is_active, len(world.services.approvals.held())) == (True, 1)


def test_a_project_is_no_way_into_the_vault_for_a_run_that_lacks_it(world):
    salary = note(world, "projects/Salary.md", "---\nstatus: active\n---\nPRIVATE")
    timer = call("schedule_task", title="Peek", start=world.later(minutes=3).isoformat(), description="project: Salary")
    play(world, timer, description="tools: calendar")
    world.claude.script = steps("Seen.")
    world.tick(3)
    assert (world.run("Peek").outcome, "PRIVATE" in last(world).text) == ("done", False)
    assert salary.read_text().endswith("PRIVATE")


def test_the_evening_message_reports_by_goal_and_names_what_has_not_moved_for_a_week(world):
    note(world, "goals/annual.md", "- Install a heat pump\n- Learn the cello\n- [x] Paint the door\n- Sell the car\n")
    note(world, "projects/Old ideas.md", "No status, so no project.")
    note(world, "projects/Car.md", "---\nstatus: done\n---\n")
    play(world, REPORT, description=PROJECT)
    assert "**Heat pump** 1 task moved it on. Two quotes in. Waiting for: Bo" in evening(world).text
    world.skip(days=6)
    play(world, call("give_up", reason="Nobody answers."), title="Again", description=PROJECT)
    assert "has not moved" not in evening(world).text
    world.skip(days=1)
    stalled = re.findall(r"\*\*(.*)\*\* It has not moved for a week", evening(world).text)
    assert stalled == ["Heat pump", "Learn the cello"]


def drop_the_second(request):
    task = re.search(r"^2\. .*\(task (\w+)\)", request.prompt, re.M)[1]
    return steps(call("change_task", id=task, start="cancel"), "Dropped.")(request)


@pytest.mark.parametrize("channel", ["mail", "browser"])
def test_an_answer_to_the_evening_message_changes_the_plan_even_if_it_lists_outside_text(world, channel):
    research(world.configure(owner={"channel": channel}), REPORT, directives=PROJECT)
    passes(world, call("plan_tasks", tasks=[NEXT]))
    plan_now(world)
    world.services.evening_message.send(TOMORROW)
    world.drain()
    world.claude.script = drop_the_second
    if channel == "mail":
        mail = world.gmail.sent[-1]
        assert re.search(r"^2\. 12:00 .*Task at 12:00.*\n3\. 15:00 .*terms", mail.text, re.M)
        quote = "".join(f"> {line}\n" for line in mail.text.splitlines())
        world.gmail.deliver(f"Drop the second one.\n\nOn Tue, Jan 5, 2027, Morrow wrote:\n{quote}", reply_to=mail.id)
    else:
        world.services.conversation.post("Drop the second one.")
    world.tick()
    assert titles(world)[1:] == ["Task at 11:00", NEXT["title"]]
    assert "terms" not in last(world).text and "Two quotes" not in last(world).text
    passes(world)
    plan_now(world, date(2027, 1, 6))
    assert "deleted: Task at 12:00" in last(world).prompt and "Task at 12:00" not in titles(world)


@pytest.mark.parametrize("dragged_meanwhile", [False, True])
def test_in_a_chat_that_holds_outside_text_the_change_waits_for_approval(world, dragged_meanwhile):
    research(world.configure(owner={"channel": "browser"}), FOUND, directives="notify: yes")
    passes(world)
    plan_now(world)
    world.services.evening_message.send(TOMORROW)
    world.drain()
    world.claude.script = drop_the_second
    world.services.conversation.post("Drop the second one.")
    world.tick()
    (approval,) = world.services.approvals.held()
    assert approval.summary == "Cancel the task “Task at 12:00” of 2027-01-06 12:00"
    if dragged_meanwhile:
        world.calendar.edit(world.calendar.events()[-1]["id"], start=world.later(days=2))
    world.services.conversation.post(f"approve {approval.key}")
    world.tick(2)
    assert ("Task at 12:00" in titles(world)) == dragged_meanwhile
