import gzip
import json
import multiprocessing
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from agent.channels.gmail.mailbox import Gmail
from agent.core.errors import Outage, Rejected, SignedOut
from agent.core.home import load_settings
from agent.google.failures import LONGEST_RETRY_AFTER, seconds_to_wait
from agent.google.session import GoogleSession

NOW = datetime(2027, 1, 5, 1, tzinfo=UTC)
EMPTY = b'{"items": []}'


def test_a_brief_failure_is_retried(sandbox, gmail):
    sandbox.fail("gmail", 503, times=2)
    assert gmail.address() == sandbox.account


@pytest.mark.parametrize(
    ("fault", "calls", "retry_after"),
    [
        ({"status": 500}, 3, 0),
        ({"status": 429}, 3, 0),
        ({"status": 403, "reason": "rateLimitExceeded"}, 3, 0),
        ({"status": 403, "reason": "userRateLimitExceeded"}, 3, 0),
        ({"status": 429, "retry_after": 90}, 1, 90),
        ({"status": 403, "reason": "quotaExceeded"}, 1, 3600),
        ({"status": 403, "reason": "accessNotConfigured"}, 1, 0),
    ],
)
def test_a_lasting_failure_is_an_outage_that_says_how_long_to_wait(sandbox, calendar, fault, calls, retry_after):
    sandbox.fail("calendar", **fault)
    with pytest.raises(Outage) as caught:
        calendar.events()
    assert (sandbox.count("calendar"), caught.value.retry_after) == (calls, retry_after)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("Tue, 05 Jan 2027 01:02:00 GMT", 120), ("soon", 0), ("-5", 0), ("²", 0), ("9" * 400, LONGEST_RETRY_AFTER)],
)
def test_retry_after_is_read_as_seconds_or_a_date_within_bounds(header, seconds):
    assert seconds_to_wait(header, NOW) == seconds


def test_a_call_that_hangs_times_out_and_is_not_retried(sandbox, tmp_path):
    gmail = Gmail(GoogleSession(load_settings(sandbox.write_home(tmp_path, google={"timeout_seconds": 0.1}))))
    sandbox.hang("gmail", times=1)  # a second try would succeed
    with pytest.raises(Outage, match="no answer within"):
        gmail.address()


@pytest.mark.parametrize("trouble", ["refused", "down"])
def test_no_private_text_reaches_a_traceback(sandbox, gmail, trouble):
    query = "my-diagnosis"
    sandbox.fail("gmail", 400, message=f"Invalid query {query}")
    if trouble == "down":
        sandbox.stop()
    with pytest.raises(Outage if trouble == "down" else Rejected) as caught:
        gmail.search(query, 5)
    assert query not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "answer",
    [
        (b"<html>Sign in to the hotel's network</html>",),
        (b"",),
        (b"{}",),
        (b"[]",),
        (b"[" * 100_000,),
        (b'{"items": [',),
        (EMPTY, 200, {"Content-Length": 500, "Connection": "close"}),
        (EMPTY, 200, {"Content-Encoding": "gzip"}),
        (b"", 302, {"Location": "/login"}),
        (b"<html>nginx</html>", 404),
    ],
    ids=range(10),
)
def test_an_answer_that_is_not_googles_is_an_outage_not_an_empty_calendar(canned, answer):
    calendar = canned(*answer)
    with pytest.raises(Outage):
        calendar.events()
    with pytest.raises(Outage):
        calendar.get("abcde")


def test_an_answer_or_a_list_without_end_is_cut_off(canned, monkeypatch):
    monkeypatch.setattr("agent.google.session.MOST_PAGES", 3)
    monkeypatch.setattr("agent.google.transport.LARGEST_ANSWER", 1000)
    with pytest.raises(Outage, match="3 pages"):
        canned(b'{"items": [], "nextPageToken": "again"}').events()
    with pytest.raises(Outage, match="1,000 bytes"):
        canned(gzip.compress(EMPTY + b" " * 2000), 200, {"Content-Encoding": "gzip"}).events()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_connection_is_kept_open_and_a_forked_child_opens_its_own(canned):
    calendar = canned(gzip.compress(EMPTY), 200, {"Content-Encoding": "gzip"})
    calendar.events()
    child = multiprocessing.get_context("fork").Process(target=calendar.events)
    child.start()
    child.join()
    calendar.events()
    first, forked, last = canned.seen
    assert child.exitcode == 0
    assert first == last != forked


def test_each_thread_gets_its_own_answer(sandbox, calendar):
    ids = [sandbox.calendar.add("Task", NOW)["id"] for _ in range(32)]
    with ThreadPoolExecutor(4) as pool:
        assert [event.id for event in pool.map(calendar.get, ids)] == ids


def test_a_netrc_file_does_not_replace_the_token(sandbox, gmail, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login anonymous password dummy\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert gmail.address() == sandbox.account


@pytest.mark.parametrize("saved", [{}, {"expiry": "2020-01-01T00:00:00Z"}, {"expiry": None}, {"token": None}])
def test_a_dead_access_token_is_refreshed_once_and_only_in_memory(sandbox, settings, gmail, saved):
    settings.token_file.write_text(text := json.dumps(sandbox.token() | saved))
    sandbox.oauth.expire()
    for _ in range(3):
        gmail.address()
    assert sandbox.count("oauth.token") == 1
    assert settings.token_file.read_text() == text


def test_a_revoked_sign_in_says_what_to_do(sandbox, gmail):
    sandbox.revoke()
    with pytest.raises(SignedOut, match="morrow auth"):
        gmail.address()


def test_a_missing_permission_asks_for_a_new_sign_in(sandbox, gmail):
    sandbox.fail("gmail", 403, "insufficientPermissions")
    with pytest.raises(SignedOut, match="tick every box"):
        gmail.address()


def test_trouble_at_the_token_endpoint_is_not_being_signed_out(sandbox, gmail):
    sandbox.oauth.expire()
    sandbox.fail("oauth.token", 503)
    with pytest.raises(Outage) as caught:
        gmail.address()
    assert not isinstance(caught.value, SignedOut)


@pytest.mark.parametrize(
    "content", [None, b"", b"[]", b'{"refresh_token": "1//dummy"}', b"\xff\xfe{", b" " * 70_000], ids=range(6)
)
def test_a_bad_token_file_is_named_and_a_new_one_is_used_with_no_restart(sandbox, settings, gmail, content):
    gmail.address()
    settings.token_file.unlink()
    if content is not None:
        settings.token_file.write_bytes(content)
    with pytest.raises(SignedOut, match=r"google-token\.json.*morrow auth") as caught:
        gmail.address()
    assert "1//dummy" not in "".join(traceback.format_exception(caught.value))
    settings.token_file.write_text(json.dumps(sandbox.token(), indent=1), encoding="utf-8-sig", newline="\r\n")
    assert gmail.address() == sandbox.account
