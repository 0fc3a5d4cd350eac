"""Who counts as the owner, through the whole pipeline."""

import pytest

from agent.sandbox import steps
from tests.clones.scenes import OWNER, told

SIGNED = [b"from", b"to", b"cc", b"subject", b"date", b"message-id"]


def plain(to, sender=OWNER, extra="", number=1):
    head = f"From: {sender}\r\nTo: {to}\r\nSubject: Job\r\nMessage-ID: <{number}@example.com>\r\n{extra}"
    return f"{head}\r\nDo the job.\r\n".encode()


def obeyed(world):
    world.tick(3)
    return sum(run.for_owner and run.outcome == "done" for run in world.runs("mail:"))


def explained(world):
    return "\n".join(mail.text for mail in world.mail.sent)


@pytest.fixture
def world(imap_world):
    imap_world.claude.script = steps("Done it.")
    return imap_world


def test_an_aligned_signature_proves_the_owner_with_no_dmarc_result(world, dns):
    world.mail.deliver_raw(dns.sign(plain(world.mail.address)))
    assert obeyed(world) == 1
    assert dns.asked == ["s1._domainkey.example.com"]


def test_it_does_on_gmail_too(new_world, dns):
    new_world.configure(mail={"nameservers": dns.nameservers}).boot()
    no_dmarc, account = b"Authentication-Results: mx.google.com; dkim=pass\r\n", new_world.gmail.account
    new_world.gmail.deliver_raw(no_dmarc + dns.sign(plain(account)))
    new_world.gmail.deliver_raw(no_dmarc + dns.sign(plain("bob@example.net", number=2)))
    assert obeyed(new_world) == 1
    assert "not in To or Cc" in told(new_world)


def test_a_good_signature_counts_below_a_bad_one_and_with_morrow_in_cc(world, dns):
    raw = plain("bob@example.net", extra=f"Cc: {world.mail.address}\r\n")
    bad = dns.sign(raw + b"Other text\r\n").removesuffix(raw + b"Other text\r\n")
    world.mail.deliver_raw(bad + dns.sign(raw))
    assert obeyed(world) == 1


UNPROVED = {
    "another domain's": (lambda sign, to: sign(plain(to), "example.net"), "no check of the sender"),
    "a public suffix's": (lambda sign, to: sign(plain(to), "com"), "no check of the sender"),
    "changed text": (lambda sign, to: sign(plain(to)).replace(b"the job", b"any job"), "does not verify"),
    "text after l=": (lambda sign, to: sign(plain(to), length=True) + b"And more.\r\n", "only part"),
    "SHA-1": (lambda sign, to: sign(plain(to), signature_algorithm=b"rsa-sha1"), "SHA-1"),
    "a second Subject": (lambda sign, to: b"Subject: pause\r\n" + sign(plain(to)), "more than one Subject"),
    "a second To": (lambda sign, to: f"To: {to}\r\n".encode() + sign(plain("b@example.net")), "more than one To"),
    "for someone else": (lambda sign, to: sign(plain("bob@example.net")), "not in To or Cc"),
    "an added Cc": (
        lambda sign, to: f"Cc: {to}\r\n".encode() + sign(plain("b@example.net"), headers=[b"from", b"to", b"subject"]),
        "does not cover",
    ),
    "an unsigned Subject": (lambda sign, to: sign(plain(to), headers=[b"from", b"to"]), "does not cover"),
}


@pytest.mark.parametrize("case", UNPROVED)
def test_anything_less_is_not_obeyed_and_the_owner_is_told_why(world, dns, case):
    make, why = UNPROVED[case]
    world.mail.deliver_raw(make(dns.sign, world.mail.address))
    assert (obeyed(world), world.sandbox.count("claude")) == (0, 0)
    assert why in explained(world)


def test_a_dmarc_pass_for_a_mail_to_someone_else_is_not_obeyed(world):
    world.mail.deliver("Do it", headers={"To": "bob@example.net"})
    assert obeyed(world) == 0


def test_an_unsigned_in_reply_to_does_not_put_a_mail_in_that_thread(world, dns):
    world.mail.deliver("First")
    world.tick()
    added = f"In-Reply-To: {world.mail.sent[0].header('Message-ID')}\r\n".encode()
    world.mail.deliver_raw(added + dns.sign(plain(world.mail.address), headers=SIGNED))
    assert obeyed(world) == 2
    assert len({run.thread.id for run in world.runs("mail:")}) == 2


@pytest.mark.parametrize("meanwhile", ["nothing", "wipe", "delete and wait"])
def test_a_resent_mail_is_obeyed_once(world, dns, meanwhile):
    mail = world.mail.deliver_raw(dns.sign(plain(world.mail.address)))
    assert obeyed(world) == 1
    if meanwhile == "wipe":
        world.wipe()
    elif meanwhile != "nothing":
        world.mail.delete(mail)
        world.skip(days=90)
    world.mail.deliver_raw(b"Received: from elsewhere\r\n" + mail.raw)
    world.tick(3)
    assert world.sandbox.count("claude") == 1
    assert "already taken up" in explained(world)


def test_a_new_message_id_does_not_renew_a_signature_that_leaves_it_out(world, dns):
    raw = dns.sign(plain(world.mail.address), headers=[b"from", b"to", b"subject"])
    world.mail.deliver_raw(raw)
    world.mail.deliver_raw(raw.replace(b"<1@", b"<2@"))
    assert obeyed(world) == 1


def test_a_forged_copy_that_comes_first_does_not_silence_the_real_mail(world, dns):
    world.mail.deliver_raw(plain(world.mail.address))
    assert obeyed(world) == 0
    world.mail.deliver_raw(dns.sign(plain(world.mail.address)))
    assert obeyed(world) == 1


def test_a_mail_waits_for_dns_and_holds_up_no_other(world, dns):
    world.mail.deliver_raw(dns.sign(plain(world.mail.address)))
    world.mail.deliver("Proved by DMARC")
    dns.failing = True
    assert (obeyed(world), world.outcomes("mail:")) == (1, ["done"])
    dns.failing = False
    assert obeyed(world) == 2


def test_after_an_hour_without_dns_the_owner_is_told(world, dns):
    world.mail.deliver_raw(dns.sign(plain(world.mail.address)))
    dns.failing = True
    world.tick()
    world.skip(hours=1)
    assert obeyed(world) == 0
    assert "DNS gave no answer" in explained(world)


def test_on_gmail_an_owner_on_a_subdomain_is_proved_by_the_parents_policy(new_world):
    new_world.configure(owner={"emails": ["ann@mail.example.com"]}).boot()
    mail = new_world.gmail.get(new_world.gmail.deliver("Job", sender="ann@mail.example.com"))
    assert mail.header("Authentication-Results").endswith("header.from=example.com")
    assert obeyed(new_world) == 1


def test_another_spelling_of_a_gmail_address_is_obeyed_and_answered_with_no_approval(world):
    world.configure(owner={"emails": ["first.last@gmail.com"]})
    world.mail.deliver("Job", sender="firstlast+todo@gmail.com")
    assert obeyed(world) == 1
    assert [mail.envelope_to for mail in world.mail.sent] == [["first.last@gmail.com"]]
