"""Files that go out with a message, and files that come in through the browser."""

import email
import email.policy
from datetime import timedelta

import pytest

from agent.core.attachments import MOST_BYTES, as_attachment
from agent.core.clock import system_clock
from agent.core.errors import InputError
from agent.sandbox import call, steps
from tests.clones.scenes import OWNER, STRANGER, sent_to, told

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
TABLE = "名称,金额\r\n米,3\n".encode()


def start(world, *replies, files=None, browser=False):
    """The owner sends `files`, so that they lie in the thread's workspace."""
    files = {"chart.png": PNG, "费用 1.csv": TABLE} if files is None else files
    world.claude.script = steps(*replies)
    if browser:
        world.services.conversation.post("Go", attachments=[as_attachment(*each) for each in files.items()])
    else:
        world.gmail.deliver("Go", attachments=list(files.items()))
    world.tick()
    return [result for request in world.claude.requests for result in request.results]


def files_in(mail):
    parsed = email.message_from_bytes(mail.raw, policy=email.policy.default)
    return [
        (each.get_filename(), each.get_content_type(), each.get_content_disposition(), each.get_payload(decode=True))
        for each in parsed.iter_attachments()
    ]


def test_a_reply_by_mail_carries_the_very_bytes_and_a_chart_is_a_picture(world):
    start(world, call("reply", body="Here.", attachments=["chart.png", "费用 1.csv", "./chart.png"]))
    [mail] = sent_to(world, OWNER)
    assert files_in(mail) == [
        ("chart.png", "image/png", "inline", PNG),
        ("费用 1.csv", "text/csv", "attachment", TABLE),
    ]


def test_a_large_file_reaches_gmail_whole_and_in_its_thread(world):
    large = PNG * 10_000
    start(world, call("reply", body="Here.", attachments=["a.png"]), files={"a.png": large})
    [mail] = sent_to(world, OWNER)
    assert (files_in(mail)[0][3] == large, mail.thread_id) == (True, world.runs()[-1].thread.id)


def test_files_go_both_ways_in_the_browser(world):
    start(world, call("reply", body="Here.", attachments=["chart.png", "费用 1.csv"]), browser=True)
    answer = world.services.conversation.latest()[-1]
    assert [(file.is_picture, world.services.files.read(file)) for file in answer.attachments] == [
        (True, PNG),
        (False, TABLE),
    ]


def test_last_words_that_link_to_a_file_carry_it(world):
    start(world, "![Costs](chart.png), [table](sandbox:/mnt/data/费用%201.csv) and [more](none.txt)", browser=True)
    answer = world.services.conversation.latest()[-1]
    assert answer.text == "Costs, table and [more](none.txt)"
    assert [file.name for file in answer.attachments] == ["chart.png", "费用 1.csv"]


@pytest.mark.parametrize("path", ["missing.txt", "../exposed", "/chart.png", "empty.txt"])
def test_a_message_whose_file_cannot_be_attached_is_not_sent_without_it(world, path):
    empty = call("write_file", path="empty.txt", text="")
    results = start(world, empty, call("reply", body="Here.", attachments=["chart.png", path]), "Sorry.")
    assert path in results[1]
    assert [mail.text.strip() for mail in sent_to(world, OWNER)] == ["Sorry."]


def test_a_file_with_a_secret_is_not_sent(world):
    world.configure(web={"token": "a-long-secret-token-for-the-page"})
    files = {"a.txt": b"token a-long-secret-token-for-the-page"}
    assert "secrets" in start(world, call("reply", body="Here.", attachments=["a.txt"]), files=files)[0]


@pytest.mark.parametrize(("count", "size", "cause"), [(11, 1, "10 files"), (2, MOST_BYTES // 2 + 1, "18 MiB")])
def test_too_much_is_refused_whole(world, count, size, cause):
    with pytest.raises(InputError, match=cause):
        world.services.conversation.post("", attachments=[as_attachment(f"{n}", bytes(size)) for n in range(count)])
    assert world.services.conversation.latest() == []


def hold(world):
    send = call("send_mail", to=[STRANGER], subject="Costs", body="Attached.", attachments=["费用 1.csv"])
    start(world, send, call("write_file", path="费用 1.csv", text="changed since"))
    [approval] = world.services.approvals.held()
    return approval


def test_an_approval_covers_the_bytes_that_were_held(world):
    world.services.approvals.decide(hold(world).key, "approved")
    world.tick(2)
    assert [each[3] for mail in sent_to(world, STRANGER) for each in files_in(mail)] == [TABLE]


@pytest.mark.parametrize(("harm", "cause"), [(lambda path: path.write_text("x"), "has changed"), (None, "no longer")])
def test_held_mail_whose_stored_file_was_touched_does_not_go_and_the_owner_hears(world, harm, cause):
    approval = hold(world)
    path = world.services.files.path(approval.action.attachments[0].sha256)
    harm(path) if harm else path.unlink()
    world.services.approvals.decide(approval.key, "approved")
    world.tick(2)
    world.tick(4)  # the digest waits for more
    assert sent_to(world, STRANGER) == []
    assert cause in told(world)


def test_the_same_words_with_another_file_are_another_mail(world):
    def send(path):
        return call("send_mail", to=[OWNER], subject="File", body="Attached.", attachments=[path])

    start(world, send("chart.png"), send("费用 1.csv"), send("chart.png"))
    assert [each[0] for mail in sent_to(world, OWNER) for each in files_in(mail)] == ["chart.png", "费用 1.csv"]


def test_pruning_spares_what_is_still_needed(world):
    files = world.services.files
    old, needed = files.put(as_attachment("a", b"a")), files.put(as_attachment("b", b"b"))
    files.prune(system_clock() - timedelta(days=1), keep=[])
    assert files.read(old) == b"a"
    files.prune(system_clock() + timedelta(days=1), keep=[needed])
    assert (files.path(old.sha256).exists(), files.read(needed)) == (False, b"b")
