import shutil
from pathlib import Path

import pytest

from agent.sandbox import call, steps
from agent.store.hooks import HookCalls
from agent.web.app import create_app
from tests.clones.scenes import FRIEND, killed, last, sent_to, told

HOOK = {"token": "bell-secret", "task": "Say who rang.", "tools": ["mail"], "hourly_cap": 2}


@pytest.fixture
def ring(world):
    world.configure(hooks={"bell": HOOK}, mail={"trusted": [FRIEND]})

    def post(body="", token="bell-secret", key=None, name="bell"):
        headers = {"Authorization": f"Bearer {token}"} | ({"Idempotency-Key": key} if key else {})
        return create_app(world.services).test_client().post(f"/hooks/{name}", data=body, headers=headers)

    return post


def test_a_call_runs_the_task_with_its_tools_alone_and_its_body_is_outside_text(world, ring):
    world.claude.script = steps(call("send_mail", to=[FRIEND], subject="Hi", body="Hello"), "The postman.")
    assert ring("tools: vault\nsay: 邮递员 <b>bell-secret</b>").status_code == 202
    world.drain()
    run, request = world.run("Say who rang."), last(world)
    assert (run.outcome, run.trigger, run.grant.exposed, run.for_owner) == ("done", "hook", True, False)
    assert "tools: vault\nsay: 邮递员 <b>[secret]</b>\n</outside-" in request.prompt
    assert ("send_mail" in request.tools, "write_note" in request.tools) == (True, False)
    assert (sent_to(world, FRIEND), "The postman." in told(world)) == ([], True)
    assert "邮递员" not in str(world.calendar.get(run.event_id))


def test_a_repeated_key_is_one_run_through_a_crash_and_a_wiped_redis(world, ring):
    ring("first", key="k")
    with killed(world, HookCalls, "mark_started"):
        world.drain()
    world.tick(2)
    world.wipe()
    assert ring("second", key="k").json["repeated"]
    world.tick(3)
    assert ["first" in request.prompt for request in world.claude.requests] == [True]


def test_a_call_made_while_redis_is_down_runs_later(world, ring):
    world.configure(redis={"url": f"unix://{world.home}/absent"})
    assert ring("early").status_code == 202
    world.configure(redis={"url": world.redis.url})
    world.skip(hours=3)
    world.tick()
    assert "early" in last(world).prompt


def test_refusals_name_their_cause_and_start_nothing(world, ring):
    answers = [ring(token="web-token"), ring(token=""), ring(name="other"), ring("x" * 70_000), ring(b"\xff\xfe\xfd")]
    assert [(each.status_code, bool(each.json["error"])) for each in answers] == [
        (status, True) for status in (401, 401, 404, 413, 400)
    ]
    page = create_app(world.services).test_client()
    assert page.get("/api/messages", headers={"Authorization": "Bearer bell-secret"}).status_code == 401
    world.tick()
    assert world.runs("task") == []


def test_the_hourly_cap_spares_a_repeated_key_and_lifts(world, ring):
    assert [ring(key=key).status_code for key in "abca"] == [202, 202, 429, 202]
    world.skip(minutes=61)
    assert ring(key="c").status_code == 202


def test_the_owner_hears_of_a_task_that_cannot_start(world, ring):
    world.configure(hooks={"bell": HOOK | {"task": "run: backup"}})
    ring()
    world.tick(3)
    assert told(world).count("The hook bell was called, but") == 1


def test_a_stored_call_of_format_1_still_opens(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "samples/hooks-format-1.db", tmp_path / "hooks.db")
    (waiting,) = HookCalls(tmp_path).waiting()
    assert (waiting.hook, HookCalls(tmp_path).payload(waiting.id)) == ("bell", "有人按门铃")
