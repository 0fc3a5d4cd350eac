"""A sample of `python -m benchmarks.crashes --servers open`, and proof that its check can fail."""

import pytest

from agent.channels.imap.sender import SmtpSender
from benchmarks.crashes.servers import start_open_servers
from benchmarks.crashes.trial import record, trial


@pytest.fixture(scope="module")
def servers():
    with start_open_servers() as started:
        yield started


def failures(redis_server, servers, story, wanted, fault):
    steps = [index for index, step in enumerate(record(redis_server, story, servers)) if wanted(step)]
    assert steps
    return [faults for index in steps if (faults := trial(redis_server, story, index, fault, servers))]


@pytest.mark.parametrize("story", ["owners_mail", "approval", "timer", "appointments"])
def test_a_crash_just_after_any_write_to_a_server_loses_and_repeats_nothing(redis_server, servers, story):
    def wanted(step):
        return step.service in ("IMAP", "SMTP", "CalDAV") and step.writes

    assert failures(redis_server, servers, story, wanted, "crash after") == []


def test_with_no_record_before_the_data_a_crash_sends_a_mail_twice(redis_server, servers, monkeypatch):
    move = SmtpSender._move

    def move_without_sending(sender, ticket, before, after):
        return after == "sending" or move(sender, ticket, "prepared" if before == "sending" else before, after)

    monkeypatch.setattr(SmtpSender, "_move", move_without_sending)
    (found,) = failures(redis_server, servers, "owners_mail", lambda step: step.what == "SMTP data", "crash after")
    assert found["mail: Re: Sum"] == (1, 2)
