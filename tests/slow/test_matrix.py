"""Matrix against a real Synapse. `make test-slow` sets it up."""

import re
import shutil
import threading
from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from agent.admin import terminal
from agent.admin.messengers.checks import messenger_checks
from agent.admin.messengers.connect import connect_matrix
from agent.admin.settings_files import SettingsDraft
from agent.channels.matrix.account import MatrixAccount
from agent.sandbox import steps
from benchmarks.crashes.servers import matrix_servers
from benchmarks.crashes.trial import record, trial
from tests.clones.scenes import killed, last
from tests.messaging.chat_app_contract import ChatAppContract
from tests.messaging.contract import ChannelContract
from tests.support.chat_apps import OnMatrix
from tests.support.synapse import PASSWORD, Synapse


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    with Synapse(tmp_path_factory.mktemp("synapse")) as server:
        yield server


@pytest.fixture
def owner(new_world, synapse):
    new_world.claude.script = steps("Four.")
    return OnMatrix(new_world, synapse)


@pytest.fixture
def world(owner):
    return owner.world


def doctor(world):
    return [finding.level for finding in messenger_checks(world.settings, 30)["matrix"]()]


class TestMatrix(ChannelContract, ChatAppContract):
    pass


def test_a_backlog_longer_than_one_sync_is_read_whole_and_in_order(world, owner):
    texts = [f"Message {number}" for number in range(12)]
    for text in texts:
        owner.say(text)
    with patch("agent.channels.matrix.account._PAGE", 5):
        world.services.receiver("matrix").receive()
    channel = world.services.channels["matrix"]
    assert [channel.fetch(each).text for each in channel.unhandled(world.now)] == texts


def test_a_send_in_doubt_is_repeated_with_its_key_and_arrives_once_even_after_a_new_sign_in(world, owner):
    owner.say("Two and two?")
    with killed(world, MatrixAccount, "send", after=True):
        world.tick()
    (world.home / "matrix-session.json").unlink()
    world.tick(6)
    assert (owner.received(), world.services.outgoing.open()) == (["Four."], [])


def test_an_encrypted_room_is_told_so_and_the_owner_is_invited_to_one_that_works(world, owner):
    owner.user.call("PUT", f"rooms/{owner.room}/state/m.room.encryption", {"algorithm": "m.megolm.v1.aes-sha2"})
    assert doctor(world) == ["warning"]
    owner.user.send(owner.room, {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgA"}, "m.room.encrypted")
    world.tick()
    (notice,) = owner.received()
    assert ("cannot decrypt" in notice, world.claude.requests) == (True, [])
    (owner.room,) = owner.user.invitations()
    owner.user.call("POST", f"join/{owner.room}", {})
    owner.say("Two and two?")
    world.tick()
    assert (owner.received(), doctor(world)) == (["Four."], ["ok"])


def test_a_room_with_anyone_else_in_it_is_neither_read_nor_written_to(world, owner, synapse):
    owner.write("Two and two?")
    stranger = synapse.new_user("stranger")
    owner.user.call("POST", f"rooms/{owner.room}/invite", {"user_id": stranger.id})
    stranger.create_room(owner.morrow.id)
    owner.say("pause")
    world.tick()
    assert (owner.received(), world.services.pause.is_on(), len(owner.morrow.invitations())) == ([], False, 1)
    (owner.room,) = owner.user.invitations()
    owner.user.call("POST", f"join/{owner.room}", {})
    assert owner.received() == ["Four."]


def test_a_deleted_message_is_not_run(world, owner):
    message = owner.say("Sell everything")
    world.services.receiver("matrix").receive()
    owner.user.call("PUT", f"rooms/{owner.room}/redact/{message}/1", {})
    world.tick()
    assert (world.runs(), owner.received()) == ([], [])


def test_what_came_since_a_backup_is_not_answered_again(world, owner, tmp_path):
    shutil.copy(world.home / "messengers.db", tmp_path)
    owner.say("Two and two?")
    world.tick()
    shutil.copy(tmp_path / "messengers.db", world.home)
    world.wipe()
    owner.say("Three and one?")
    world.tick(4)
    assert (len(world.claude.requests), "Three and one?" in last(world).prompt) == (2, True)
    assert "1 message on Matrix was received before" in owner.received()[-1]


def test_a_first_start_runs_no_history_but_answers_a_message_that_came_with_an_invitation(new_world, synapse):
    user, morrow = synapse.new_user("owner"), synapse.new_user("morrow")
    old, new = user.create_room(morrow.id), user.create_room()
    morrow.call("POST", f"join/{old}", {})
    user.say(old, "An old order")
    user.say(new, "A note to myself")
    user.call("POST", f"rooms/{new}/invite", {"user_id": morrow.id})
    user.say(new, "Hello?")
    new_world.now = datetime.now(UTC)
    new_world.configure(matrix=synapse.settings(morrow, user)).boot()
    assert [run.title for run in new_world.runs()] == ["Hello?"]


def test_a_made_up_address_is_no_link_and_html_in_the_text_stays_text(world, owner):
    world.claude.script = steps("**<img src=x>** https://example.org/shown and https://example.net/?pin=1234 @room")
    owner.say("Read https://example.org/shown")
    world.tick()
    (content,) = owner.contents()
    assert content["body"] == "<img src=x> https://example.org/shown and https[:]//example[.]net/?pin=1234 @room"
    assert content["formatted_body"].startswith("<strong>&lt;img src=x&gt;</strong>")
    assert content["m.mentions"] == {}


def test_a_revoked_sign_in_is_renewed_and_a_wrong_password_is_named(world, owner):
    owner.morrow.call("POST", "logout/all", {})
    owner.say("Two and two?")
    world.tick()
    assert owner.received() == ["Four."]
    world.configure(matrix={"password": "not the password"})
    world.tick()
    assert "matrix-sign-in" in [check.name for check in world.services.status.health().faults]


def test_a_long_poll_brings_a_message_with_no_tick(world, owner):
    long_poll = world.services.long_poll("matrix", arrived := threading.Event())
    threading.Timer(0.2, owner.say, ["Two and two?"]).start()
    for _ in range(5):
        if not arrived.is_set():
            long_poll.listen_once()
    world.drain()
    assert owner.received() == ["Four."]


def test_pairing_takes_the_code_from_the_owner_and_never_answers_it(new_world, synapse):
    world, user, morrow = new_world, synapse.new_user("owner"), synapse.new_user("morrow")

    def read_the_terminal(*lines):
        if code := re.search(r"code there: (\w+)", lines[0]):
            (room,) = user.invitations()
            user.call("POST", f"join/{room}", {})
            user.say(room, code[1].lower())

    draft = SettingsDraft(world.home)
    with patch.object(terminal, "show", read_the_terminal):
        connect_matrix(draft, morrow.id, user.id, synapse.url, PASSWORD, 60)
    assert draft.save().matrix.owner == user.id
    assert PASSWORD not in (world.home / "morrow.toml").read_text()
    world.restart()
    world.boot()
    assert (world.runs(), doctor(world)) == ([], ["ok"])


@pytest.mark.parametrize("fault", ["crash after", "lost answer"])
def test_a_fault_at_any_write_to_matrix_loses_and_repeats_nothing(redis_server, synapse, fault):
    servers = matrix_servers(synapse)
    recorded = record(redis_server, "chat_app", servers)
    writes = [index for index, step in enumerate(recorded) if step.service == "Matrix" and step.writes]
    assert writes
    assert [trial(redis_server, "chat_app", index, fault, servers) for index in writes] == [{}] * len(writes)
