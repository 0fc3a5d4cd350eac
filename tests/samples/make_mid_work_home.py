"""How `home-in-mid-work-8afc1f9.zip` was made. It runs only in a checkout of that commit, and is never run again.

The zip holds the home's files, Redis's keys, a backup taken at the same instant, and what Google then held.
"""

import base64
import json
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from agent.admin.backup.create import back_up
from agent.sandbox import call
from agent.store.snapshot import WholeStore
from tests.support.redis_server import RedisServer
from tests.support.world import Crash, World

CALLS = {
    "Write to Bob": [call("send_mail", to=["bob@example.org"], subject="Offer", body="Yes.")],
    "Remind me": [call("schedule_task", title="Water the fern", start="2027-01-05T12:00")],
    "Half done": [
        call("send_mail", to=["owner@example.com"], subject="First half", body="One."),
        call("remember", text="Ann likes tea"),
    ],
    "Lost halfway": [call("send_mail", to=["owner@example.com"], subject="Before the wipe", body="One.")],
    "Stuck draft": [call("send_mail", to=["owner@example.com"], subject="Stuck", body="Two.")],
}


def script(request):
    if "plan_tasks" in request.tools:
        tasks = [{"start": f"1{hour}:30", "title": f"Planned {hour}"} for hour in range(1, 6)]
        return "Planned." if request.turn else call("plan_tasks", tasks=tasks)
    replies = next((replies for title, replies in CALLS.items() if title in request.prompt), [])
    return replies[request.turn] if request.turn < len(replies) else "Done."


def die_before_model_call(world, number):
    from agent.clones.model import Model

    ask, seen = Model.ask, []

    async def dying(*arguments):
        seen.append(1)
        if len(seen) == number:
            raise Crash
        return await ask(*arguments)

    Model.ask = dying
    with suppress(Crash):
        world.tick()
    Model.ask = ask
    world.restart()


def live(world):
    world.configure(owner={"language": "zh"}, plan={"enabled": True, "min_events": 0})
    world.claude.script = script
    world.services.vault.append("goals/annual.md", "- 学钢琴", key="goal", exposed=False)
    world.boot()
    world.gmail.deliver("Lost halfway", subject="Lost")
    die_before_model_call(world, 2)
    world.wipe()
    world.tick(4)

    from agent.runs.plans import request_plan

    request_plan(world.services, world.services.today())
    world.task("Say hello")
    world.task("Bad directive", "model: huge")
    world.task("Write to Bob", "notify: no")
    world.gmail.deliver("Remind me at noon", subject="Fern")
    world.tick(5)
    world.sandbox.fail("gmail.drafts.send")
    world.task("Stuck draft")
    world.tick()
    world.sandbox.clear_faults()
    world.stopped.add("post")
    world.services.mail_owner("unsent", "Never tried", "Three.")
    world.task("Half done", "notify: no")
    world.configure()
    die_before_model_call(world, 3)


def google(world):
    drafts = {mail.id: draft for draft, mail in world.gmail.by_draft.items()}
    mails = [
        {
            "id": mail.id,
            "thread": mail.thread_id,
            "raw": base64.b64encode(mail.raw).decode(),
            "at": mail.at.isoformat(),
            "labels": sorted(world.gmail.labels(mail.id)),
            "draft": drafts.get(mail.id),
        }
        for mail in world.gmail.by_time
    ]
    return {"now": world.now.isoformat(), "events": world.calendar.events(), "mails": mails}


def main(target):
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED) as sample:
        redis = RedisServer(folder).start()
        world = World(Path(folder, "home"), redis)
        try:
            with world.sandbox:
                live(world)
            settings = '[owner]\nemails = ["owner@example.com"]\n\n[google]\ncalendar_id = "{}"\n'
            (world.home / "morrow.toml").write_text(settings.format(world.sandbox.calendar_id))
            back_up(world.settings, f"{folder}/backup.zip", secrets=False)
            sample.writestr("redis.json", WholeStore(redis.url, lambda: world.now).dump().model_dump_json())
        finally:
            redis.kill()
        sample.write(f"{folder}/backup.zip", "backup.zip")
        sample.writestr("google.json", json.dumps(google(world)))
        for file in world.home.rglob("*"):
            if file.is_file() and file.name not in (".env", "google-token.json", "morrow.toml"):
                sample.write(file, f"home/{file.relative_to(world.home)}")


if __name__ == "__main__":
    main(sys.argv[1])
