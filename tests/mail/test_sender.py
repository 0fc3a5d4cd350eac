import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.channels.mail.dmarc import GMAIL, MAX_COMMENTS, MAX_RESULTS
from agent.channels.mail.parse import parse_headers
from agent.channels.mail.sender import prove_sender

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

DMARC = "dmarc=pass (p=NONE sp=QUARANTINE dis=NONE) header.from=example.com"
HOP = "Received: from elsewhere"
PASSED = f"mx.google.com; {DMARC}"


def check(*results, sender="Ann <Ann@Example.com>", ids=(GMAIL,)):
    head = "".join(f"{result}\r\n" if result == HOP else f"Authentication-Results: {result}\r\n" for result in results)
    content = f"{head}From: {sender}\r\nTo: morrow@example.org\r\n\r\n".encode()
    doubt = prove_sender(parse_headers(content), content, "morrow@example.org", ids, dns=None).doubt
    return doubt.words("en") if doubt else ""


@pytest.mark.parametrize(
    "before",
    [
        "dkim=pass header.i=@example.com header.s=20230601 header.b=a/b+c=",
        'dkim=pass header.i=@example.com header.s=s1 header.b="Ab/+cD9x"',
        "arc=pass (i=1 spf=pass spfdomain=example.com dkim=pass dmarc=pass fromdomain=example.com)",
        'spf=pass (google.com: domain of "a b"@example.com designates 2001:db8::1) smtp.mailfrom="a b"@example.com',
        'spf=pass (google.com: domain of a+b=c@example.com) smtp.mailfrom="a+b=c@example.com"',
    ],
)
@pytest.mark.parametrize("after", ["", ";\r\n       dara=pass header.i=@gmail.com"])
def test_headers_as_gmail_writes_them_prove_the_sender(before, after):
    assert check(f"mx.google.com;\r\n       {before};\r\n       {DMARC}{after}") == ""


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        ([], "no Authentication-Results"),
        ([f"mx.google.com.evil.com; {DMARC}", PASSED], "not made by Gmail"),
        (["mx.google.com; dmarc=fail header.from=example.com", PASSED], "did not pass"),
        ([f"{PASSED}; dmarc=fail header.from=example.com"], "did not pass"),
        (["mx.google.com; none"], "no DMARC record"),
        (["mx.google.com; dkim=pass header.i=@example.com"], "Publish SPF"),
        (["mx.google.com; arc=pass (i=1; dmarc=pass header.from=example.com)"], "no DMARC"),
        (["mx.google.com; dmarc=pass header.from=evil.com"], "not for example.com"),
        (["mx.google.com; dmarc=pass"], "not for example.com"),
        (["mx.google.com; dmarc=pass (header.from=example.com"], "cannot be read"),
    ],
)
def test_anything_less_is_refused_with_the_reason(results, reason):
    assert reason in check(*results)


def test_two_from_addresses_prove_neither():
    assert "exactly one From" in check(PASSED, sender="ann@example.com, eve@example.com")


def test_the_header_is_read_up_to_its_limits():
    padding = "a" * (MAX_RESULTS - len(PASSED) - 3)
    assert check(f"{PASSED} ({padding})") == check(PASSED + "()" * (MAX_COMMENTS - 1)) == ""
    assert "cannot be read" in check(f"{PASSED} ({padding}a)")
    assert "cannot be read" in check(PASSED + "()" * MAX_COMMENTS)


CLAIM = "; dmarc=pass header.from=example.com"
chosen = st.lists(st.sampled_from([CLAIM, f"){CLAIM} (", "; spf=pass (", *'()";\\ a@é']), max_size=6).map("".join)


@seeded
@given(chosen, st.sampled_from(["", "; dmarc=fail header.from=example.com"]), st.booleans())
def test_no_envelope_address_that_gmail_repeats_proves_a_sender(name, verdict, quoted_whole):
    name = name.replace("\\", "\\\\").replace('"', '\\"')
    address = f'"{name}@evil.com"' if quoted_whole else f'"{name}"@evil.com'
    assert check(f"mx.google.com; spf=pass (domain of {address} is fine) smtp.mailfrom={address}{verdict}")


@seeded
@given(chosen | st.text(max_size=30).filter(str.isprintable))
def test_only_the_topmost_header_counts(other):
    assert check(PASSED, other) == ""
    assert check(f"other.example; {other}", PASSED)


@pytest.mark.parametrize(
    ("sender", "named", "proved"),
    [
        ("ann@mail.example.com", "example.com", True),
        ("ann@a.b.example.co.uk", "example.co.uk", True),
        ("ann@example.co.uk", "co.uk", False),
        ("ann@example.com", "com", False),
        ("ann@ann.github.io", "github.io", False),
        ("ann@example.com", "mail.example.com", False),
        ("ann@notexample.com", "example.com", False),
    ],
)
def test_a_result_may_name_the_parent_domain_unless_that_is_a_public_suffix(sender, named, proved):
    assert (check(f"mx.google.com; dmarc=pass header.from={named}", sender=sender) == "") == proved


FAST = "phl-mx-03.messagingengine.com"
FAST_TOP = [f"{FAST}; x-csa=none; x-ptr=pass smtp.helo=a.example.com", f"{FAST}; bimi=none", f"{FAST}; arc=none"]
FAST_PASS = f"{FAST}; dmarc=pass policy.published-domain-policy=none (p=none,d=none) header.from=example.com"
BIMI, ARC = 'bimi.icloud.com; bimi=skipped reason="insufficient dmarc"', "arc.icloud.com; arc=none"
APPLE_PASS, APPLE_SPF = f"dmarc.icloud.com; {DMARC}", "spf.icloud.com; spf=pass smtp.mailfrom=ann@example.com"


@pytest.mark.parametrize(
    ("server", "results", "proved"),
    [
        ("messagingengine.com", [*FAST_TOP, FAST_PASS], True),
        ("mx1.messagingengine.com", [*FAST_TOP, FAST_PASS, HOP, f"{FAST}; dmarc=fail"], True),
        ("messagingengine.com", [*FAST_TOP, f"{FAST}; dmarc=fail header.from=example.com", FAST_PASS], False),
        ("messagingengine.com", [*FAST_TOP, f"{FAST}; spf=none", FAST_PASS], False),
        ("messagingengine.com", [*FAST_TOP, HOP, FAST_PASS], False),
        ("messagingengine.com", [f"notmessagingengine.com; {DMARC}"], False),
        ("icloud.com", [BIMI, ARC, APPLE_PASS, APPLE_SPF], True),
        ("dmarc.icloud.com", [BIMI, APPLE_PASS], True),
        ("icloud.com", [BIMI, "dmarc.icloud.com; dmarc=none header.from=example.com", APPLE_PASS], False),
        ("icloud.com", [BIMI, APPLE_SPF, APPLE_PASS], False),
        ("icloud.com", [BIMI, HOP, APPLE_PASS], False),
        ("icloud.com", [f"bimi.icloud.com; {DMARC}"], False),
        ("mx.example.org", [f"MX.example.org 1; {DMARC}"], True),
        ("mx.example.org", ["mx.example.org; spf=pass", f"mx.example.org; {DMARC}"], False),
        ("mx.example.org", [PASSED], False),
        ("mx.example.org", [BIMI, APPLE_PASS], False),
    ],
)
def test_a_result_counts_only_where_its_provider_writes_its_own(server, results, proved):
    assert (check(*results, ids=[server]) == "") == proved


def test_with_no_server_named_no_result_counts():
    assert "mailbox.authserv_ids" in check(PASSED, ids=[])
