import os
import time

from agent.core.attachments import as_attachment
from agent.pipeline.reconcile import AUDITED
from agent.sandbox import call, steps
from tests.clones.scenes import STRANGER


def test_the_audit_deletes_old_files_but_not_a_held_mails(world):
    world.claude.script = steps(call("send_mail", to=[STRANGER], subject="S", body="B", attachments=["held.txt"]))
    world.services.conversation.post("Go", attachments=[as_attachment(n, n.encode()) for n in ("held.txt", "old.txt")])
    world.tick()
    workspace, long_ago = world.services.workspaces.of(world.runs()[-1]), time.time() - 31 * 86400
    for path in (*workspace.folder.iterdir(), *(world.home / "attachments").iterdir()):
        os.utime(path, (long_ago, long_ago))
    workspace.write("new.txt", b"new", exposed=False)
    world.services.flags.clear(AUDITED)
    world.tick()
    assert [file.path for file in workspace.files()] == ["new.txt"]
    assert [path.read_text() for path in (world.home / "attachments").iterdir()] == ["held.txt"]


def test_the_audit_keeps_the_attachments_of_a_message_that_waits_out_quiet_hours(world):
    world.configure(owner={"quiet_hours": "09:00-12:00"})
    services = world.services
    file = services.files.put(as_attachment("chart.txt", b"chart"))
    services.outbox.send(services.notifier.compose("key", "S", "B").model_copy(update={"attachments": (file,)}))
    os.utime(services.files.path(file.sha256), (0, 0))
    services.flags.clear(AUDITED)
    world.tick()
    assert [message.key for message in services.quiet_hours.deferred.open()] == ["key"]
    assert services.files.read(file) == b"chart"
