"""A clone worker with only the settings and the secrets works on the main host's home."""

import json
import shutil
import sys
import threading
from contextlib import ExitStack
from datetime import timedelta

import pytest

from agent.core.errors import InputError, Outage, SignedOut
from agent.core.home import load_settings
from agent.core.main_host import is_on_another_host, mark_main_home
from agent.sandbox import call, steps
from agent.store import calls, codec
from agent.store.calls import HomeCalls
from agent.wiring.distant import DistantServices, MainHost
from agent.wiring.shared_home import HomeServer
from tests.documents.files import pdf
from tests.support.chat_apps import OnTelegram
from tests.support.distant import distant_clones


@pytest.fixture
def far(tmp_path):
    return tmp_path / "far"


@pytest.fixture
def go_far(world, far):
    with ExitStack() as running:
        yield lambda: running.enter_context(distant_clones(world, far))


def results(world):
    return [result for request in world.claude.requests for result in request.results]


def test_memory_notes_skills_and_traces_are_the_main_hosts(world, far, go_far):
    world.services.memory.add("The notary is Ms Wu.", source="owner", now=world.now)
    (skill := world.home / "skills/filing").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: filing\ndescription: How to file.\n---\nFile by date.")
    go_far()
    world.claude.script = steps(
        call("read_skill", name="filing"),
        call("remember", text="The boiler is serviced in May."),
        call("write_note", path="notes/备忘.md", text="Bring the deed."),
        call("read_file", path="notes/absent.md"),
    )
    world.task("Ring the notary")
    world.tick()
    assert world.outcomes() == ["done"] and "Ms Wu" in world.claude.requests[0].prompt
    assert "File by date." in results(world)[0] and "absent.md" in results(world)[-1]
    assert world.services.memory.search("boiler")
    assert "Bring the deed." in (world.home / "vault/notes/备忘.md").read_text()
    (run,) = world.runs()
    assert world.services.records.read_traces(run.id, run.due)
    assert {path.name for path in far.iterdir()} == {"morrow.toml", ".env", "google-token.json"}


@pytest.mark.skipif(sys.platform != "linux", reason="code is confined only on Linux")
def test_a_chat_apps_file_is_worked_on_in_the_shared_workspace_and_sent_back(world, go_far):
    telegram = OnTelegram(world)
    go_far()
    world.claude.script = steps(
        call("run_code", code="open('loud.txt', 'w').write(open('a.txt').read().upper())"),
        call("reply", body="Here.", attachments=["loud.txt"]),
    )
    telegram.send_file("a.txt", b"quiet", "Make it loud.")
    world.tick()
    assert telegram.files() == [("document", "loud.txt", b"QUIET")]
    assert world.services.workspaces.of(world.runs()[0]).is_exposed


def test_it_answers_the_page_and_sets_a_task_on_the_built_in_calendar(world, go_far):
    world.sections["google"] = dict.fromkeys(("calendar_id", "root_url", "token_url", "write_gap_seconds"))
    world.configure()
    (world.home / "google-token.json").unlink()
    world.restart()
    assert world.settings.calendar_kind == "builtin"
    go_far()
    later = call("schedule_task", title="Stretch", description="say: Stretch", start=world.later(minutes=2).isoformat())
    world.claude.script = lambda request: "Set." if request.turn else later
    world.services.conversation.post("Remind me to stretch.")
    world.drain()
    world.tick(2)
    assert [message.text for message in world.services.conversation.latest()][1:] == ["Set.", "Stretch"]


def test_a_pause_on_the_main_host_stops_it_before_its_next_effect(world, go_far):
    go_far()

    def script(request):
        if len(world.claude.requests) == 1:
            world.services.pause.start()
        return "Sent." if request.turn else call("send_mail", to=[world.sandbox.owner], subject="Hi", body="Hello.")

    world.claude.script = script
    world.task("Write", "notify: no")
    world.tick(2)
    assert (world.outcomes(), world.gmail.sent) == ([None], [])
    world.services.pause.end()
    world.tick()
    assert (world.outcomes(), len(world.gmail.sent)) == (["done"], 1)


def test_it_tells_the_time_by_the_main_host(world, go_far):
    go_far()
    distant = DistantServices(world.settings, world.services.enqueue)
    distant.main_clock.set()
    assert timedelta(0) <= distant.clock() - world.now < timedelta(minutes=1)


def test_a_call_that_nobody_answers_is_an_outage_and_is_never_made_later(world, monkeypatch):
    monkeypatch.setattr(calls, "_KEPT_MS", 50)
    with pytest.raises(Outage, match="main host"):
        MainHost(world.settings).call("memory", (), "add", "Late.", source="", now=world.now)
    assert world.redis.client.keys("morrow:home:*") == []


def test_a_caller_that_gives_up_cancels_the_work(world):
    stop, cancel, cancelled = threading.Event(), threading.Event(), threading.Event()

    def work(request, told):
        cancel.set()
        if told.wait(60):
            cancelled.set()
        return ""

    home = HomeCalls(world.redis.url)
    (serving := threading.Thread(target=home.serve, args=(work, stop))).start()
    try:
        with pytest.raises(Outage):
            home.call("long", cancel)
        assert cancelled.wait(60)
    finally:
        stop.set()
        serving.join()


@pytest.mark.parametrize(("part", "name"), [("settings", "model_dump"), ("vault", "__init__"), ("code_runner", "run")])
def test_only_the_listed_parts_can_be_called(world, part, name):
    answer = HomeServer(lambda: world.services).answer(codec.encode((part, (), name, (), {})), threading.Event())
    result, error = codec.decode(answer)
    assert result is None and isinstance(error, LookupError)


@pytest.mark.parametrize(
    "kind", ["subprocess:Popen", "builtins:dict", "agent.core.state:StateFile", "agent.__main__:x"]
)
def test_a_message_can_build_nothing_but_plain_data(kind):
    with pytest.raises(ValueError):
        codec.decode(json.dumps({"kind": kind, "value": {"kind": "dict", "value": []}}))


def test_errors_keep_their_kind_and_their_words():
    sent = [InputError("No such note."), SignedOut("IMAP", "refused", account="mailbox")]
    assert [(type(each), str(each), vars(each)) for each in codec.decode(codec.encode(sent))] == [
        (type(each), str(each), vars(each)) for each in sent
    ]


def test_a_copy_of_the_home_is_another_hosts(world, far):
    mark_main_home(world.home)
    shutil.copytree(world.home, far)
    assert (is_on_another_host(world.settings), is_on_another_host(load_settings(far))) == (False, True)


def test_documents_are_read_and_files_are_sent_from_the_main_hosts_home(world, far, go_far):
    (world.home / "vault/notes").mkdir(parents=True, exist_ok=True)
    (world.home / "vault/notes/a.pdf").write_bytes(pdf("One"))
    go_far()
    write, send = call("write_file", path="b.csv", text="=A1"), call("reply", body="Here.", attachments=["b.csv"])
    world.claude.script = steps(call("read_file", path="notes/a.pdf"), write, send)
    world.services.conversation.post("Go")
    world.tick(2)
    assert results(world)[0] == "[PDF page 1]\nOne"
    assert list(map(world.services.files.read, world.services.conversation.latest()[-1].attachments)) == [b"'=A1"]
    assert not (far / "attachments").exists()
