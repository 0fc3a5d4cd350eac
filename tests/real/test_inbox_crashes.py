"""A sample of `python -m benchmarks.crashes --servers open` in the owner's inbox, and proof that its check can fail."""

import pytest

from agent.inboxes.session import Session
from benchmarks.crashes.servers import start_open_servers
from benchmarks.crashes.trial import record, trial

CHANGES = ("IMAP move", "IMAP copy", "IMAP uid_expunge", "IMAP append")


@pytest.fixture(scope="module")
def servers():
    with start_open_servers() as started:
        yield started


def failures(redis_server, servers, story, wanted):
    steps = [index for index, step in enumerate(record(redis_server, story, servers)) if step.what in wanted]
    assert steps
    return [faults for index in steps if (faults := trial(redis_server, story, index, "crash after", servers))]


@pytest.mark.parametrize(
    ("story", "wanted"),
    [("triage", CHANGES), ("triage_without_move", ["IMAP copy", "IMAP add_flags"]), ("mail_as_owner", ["SMTP data"])],
)
def test_a_crash_just_after_a_move_a_draft_or_a_send_repeats_nothing(redis_server, servers, story, wanted):
    assert failures(redis_server, servers, story, wanted) == []


def test_without_looking_in_drafts_first_a_crash_makes_two(redis_server, servers, monkeypatch):
    monkeypatch.setattr(Session, "with_header", lambda *arguments: [])
    (found,) = failures(redis_server, servers, "triage", ["IMAP append"])
    assert found == {"Drafts Re: Question \\Draft \\Seen": (1, 2)}
