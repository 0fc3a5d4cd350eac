"""Write a sample of today's ledger and archive formats: python -m tests.samples.make_samples

Run it when a format's number goes up. A sample that has been released is never made again.
"""

import tempfile
import zipfile
from pathlib import Path

from agent.admin.backup import archive
from agent.admin.backup.create import back_up
from agent.sandbox import call
from agent.store import ledger
from agent.store.snapshot import Snapshot
from tests.support.redis_server import RedisServer
from tests.support.world import World

HERE = Path(__file__).parent
SETTINGS = '[owner]\nemails = ["owner@example.com"]\n'
CALLS = {
    "Write to Bob": call("send_mail", to=["bob@example.org"], subject="Offer", body="Yes."),
    "Set a timer": call("schedule_task", title="Look again", start="2027-01-07T09:00", description="Look again."),
    "Note my taste": call("remember", text="Ann likes tea"),
    "Write a file": call("write_file", path="sums.csv", text="1,2"),
    "Give up": call("give_up", reason="It cannot be done."),
}


def script(request):
    if request.turn:
        return "Done."
    if "plan_tasks" in request.tools:
        return call("plan_tasks", tasks=[{"start": f"1{hour}:00", "title": f"Task {hour}"} for hour in range(1, 7)])
    return next((reply for title, reply in CALLS.items() if title in str(request.body["messages"])), "Done.")


def add_task(world, title):
    world.services.owner_tasks.add(title, world.later(minutes=1), 5)


def live(world):
    world.configure(plan={"enabled": True}, google={"calendar_id": None})
    world.claude.script = script
    world.services.vault.append("goals/annual.md", "- 学钢琴", key="goal", exposed=False)
    world.boot()
    add_task(world, "Say hello")
    world.services.conversation.post("你好")
    world.gmail.deliver("What is two and two?")
    for title in CALLS:
        add_task(world, title)
    world.tick(4)
    world.services.notices.alert("sample", "An alert", "It is not delivered yet.")
    world.stopped.add("clone")
    add_task(world, "Still owed")
    world.tick()


def main():
    with tempfile.TemporaryDirectory() as folder:
        redis = RedisServer(folder).start()
        world = World(Path(folder, "home"), redis)
        file = Path(folder, "sample.zip")
        try:
            with world.sandbox:
                live(world)
            (world.home / "morrow.toml").write_text(SETTINGS)
            back_up(world.settings, str(file), secrets=False)
        finally:
            redis.kill()
        with zipfile.ZipFile(file) as packed:
            snapshot = Snapshot.model_validate_json(packed.read(archive.LEDGER))
        for name, content in {
            f"archive-format-{archive.FORMAT}.zip": file.read_bytes(),
            f"ledger-format-{ledger.FORMAT}.json": snapshot.model_dump_json(indent=1).encode() + b"\n",
        }.items():
            if not (HERE / name).exists():
                (HERE / name).write_bytes(content)


if __name__ == "__main__":
    main()
