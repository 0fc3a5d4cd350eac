"""What only IMAP and SMTP servers do."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from agent.channels.imap.connection import ImapConnection
from agent.channels.imap.server import Server
from agent.channels.imap.smtp import logged_in
from agent.channels.mail.parse import MAX_BYTES
from agent.core.channel import Sent, Thread
from agent.core.errors import InputError, Outage, Rejected, SignedOut
from agent.core.settings.mail import MailServers
from tests.mailboxes.test_contract import OWNER, letter, subjects
from tests.support.certificates import self_signed
from tests.support.mail_servers import HOST, QUOTA, Dovecot, MailAccount
from tests.support.redis_server import free_port


@contextmanager
def in_front_of(dovecot, commands=lambda data, seen: data, answers=lambda data: data):
    """Dovecot with another server's habits. Yields its imap_url."""

    def relay(source, target, change):
        with suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(change(data))
            target.shutdown(socket.SHUT_RDWR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            seen = bytearray()
            with socket.create_connection((HOST, dovecot.port)) as server:
                threading.Thread(target=relay, args=(server, self.request, answers), daemon=True).start()
                relay(self.request, server, lambda data: seen.extend(data) or commands(data, seen))

    with socketserver.ThreadingTCPServer((HOST, 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"imap://{HOST}:{proxy.server_address[1]}"
        proxy.shutdown()


def test_a_change_of_uidvalidity_neither_repeats_nor_loses_mail(account, imap, clock):
    start, deleted = clock(), account.deliver("x", "Deleted")
    account.deliver("x", "Handled")
    imap.mark(imap.unhandled(start, 10), "handled")
    account.deliver("x", "Waiting")
    waiting = imap.unhandled(start, 10)
    account.delete(deleted)
    account.renumber()
    assert [(mail.id, mail.subject) for mail in account.mails()] == [("1", "Handled"), ("2", "Waiting")]
    clock.skip(seconds=5)
    account.deliver("x", "Arrived")  # under the UID that Waiting had
    imap.mark(waiting, "acting")
    assert [mail.subject for mail in account.mails() if "morrow-acting" in mail.label_ids] == ["Waiting"]
    assert subjects(imap, imap.unhandled(start, 10)) == ["Arrived", "Waiting"]
    assert imap.unhandled(start, 10)[1:] == waiting


def test_two_copies_of_a_mail_are_one_mail(account, imap, clock):
    mail = account.deliver("x")
    account.deliver_raw(mail.raw)
    ids = imap.unhandled(clock(), 10)
    imap.mark(ids, "handled")
    assert (len(ids), imap.unhandled(clock(), 10)) == (1, [])
    account.deliver_raw(mail.raw)
    assert "handled" in imap.fetch(ids[0]).marks


def test_what_another_app_marked_as_deleted_is_neither_read_nor_expunged(account, imap, clock):
    account.deliver("x", "Deleted")
    with account.client() as client:
        client.store("1", "+FLAGS", "\\Deleted")
    account.deliver("x", "New")
    ids = imap.unhandled(clock(), 10)
    imap.mark(ids, "handled", "read")
    assert subjects(imap, ids) == ["New"]
    assert [mail.label_ids for mail in account.mails()] == [{"\\Deleted"}, {"morrow-handled", "\\Seen"}]


def test_a_server_without_keywords_keeps_the_marks_as_system_flags(dovecot, account, connect, clock):
    mail = account.deliver("x")
    with in_front_of(dovecot, answers=lambda data: data.replace(b" \\*)]", b")]")) as url:
        imap = connect(account, imap_url=url)
        ids = imap.unhandled(clock(), 10)
        imap.mark(ids, "acting")
        assert (account.flags(mail), imap.fetch(ids[0]).marks) == ({"\\Flagged"}, {"acting"})
        imap.mark(ids, "handled")
        assert (account.flags(mail), imap.unhandled(clock(), 10)) == ({"\\Answered"}, [])


def test_a_server_that_opens_no_folder_before_id_is_read(dovecot, account, connect, clock):
    def like_163(data, seen):
        return data if b" ID (" in seen.partition(b" LOGIN ")[2] else data.replace(b'"INBOX"', b'"Unsafe Login"')

    account.deliver("x")
    with in_front_of(dovecot, like_163) as url:
        assert len(connect(account, imap_url=url).unhandled(clock(), 10)) == 1


def test_a_server_that_cannot_search_chinese_is_searched_here(dovecot, account, connect):
    account.deliver("去上海的机票", "Trip")
    account.deliver("去北京的火车", "Trip by train")
    with in_front_of(dovecot, lambda data, _: data.replace(b"CHARSET UTF-8", b"CHARSET NONE")) as url:
        imap = connect(account, imap_url=url)
        assert subjects(imap, imap.search("trip 机票", 10)) == ["Trip"]


@pytest.mark.parametrize("query", ['a" OR ALL', "x)(y", "{5}", "100%*", "a\r\nA1 DELETE INBOX", "\\", "x\0y", "甲] 乙"])
def test_a_query_stays_text(account, imap, query):
    account.deliver("Nothing alike", "Hi")
    with suppress(InputError):
        assert imap.search(f"{query} walrus", 10) == []
    assert len(account.mails()) == 1


@pytest.mark.parametrize("query", ["has:attachment", "a OR b", "after:yesterday", "a " * 21])
def test_a_search_that_imap_cannot_do_is_refused_and_not_taken_for_no_match(imap, query):
    with pytest.raises(InputError):
        imap.search(query, 10)


def test_a_huge_mail_is_cut_just_past_what_can_be_parsed(account, imap, clock):
    account.deliver_raw(b"Subject: Big\r\n\r\n" + (b"x" * 1022 + b"\r\n") * (MAX_BYTES // 1024 + 50))
    assert len(imap.fetch(imap.unhandled(clock(), 1)[0]).content) == MAX_BYTES + 1


def test_an_app_that_names_only_the_mail_it_answers_stays_in_the_thread(account, imap, clock):
    first = account.deliver("x")
    thread_id = imap.fetch(imap.unhandled(clock(), 1)[0]).thread_id
    thread = Thread(id=thread_id, sender=OWNER, subject="Hello", reply_to=first.header("Message-ID"))
    imap.send(imap.prepare(letter(thread=thread), thread_id))
    clock.skip(seconds=5)
    account.deliver("y", reply_to=account.sent[0], headers={"References": None})
    assert imap.fetch(imap.unhandled(clock(), 1)[0]).thread_id == thread_id


@pytest.mark.parametrize(
    ("command", "answer"), [("MAIL", "451 4.3.0 Later"), ("MAIL", "550 5.7.1 Suspended"), ("DATA", "451 4.3.0 Later")]
)
def test_a_mail_that_the_server_clearly_did_not_take_is_sent_later(account, imap, clock, command, answer):
    ticket = imap.prepare(letter())
    account.smtp.answers[command].append(answer)
    with pytest.raises(Outage):
        imap.send(ticket)
    assert imap.fate(ticket, "k1", clock()) == "unsent"
    assert imap.send(ticket) and len(account.sent) == 1


def test_a_mail_goes_to_all_of_its_recipients_or_to_none(account, imap):
    with pytest.raises(Rejected, match="no such recipient") as refusal:
        imap.send(imap.prepare(letter().replace(b"To: ", b"To: ann@example.com, nobody@example.com, ")))
    assert account.sent == [] and "nobody" not in str(refusal.value)


def test_a_recipients_full_mailbox_holds_up_no_other_mail_and_is_named_after_a_day(account, imap, clock):
    ticket = imap.prepare(letter())
    account.smtp.answers["RCPT"] += ["452 4.2.2 Over quota"] * 2
    assert (imap.send(ticket), imap.fate(ticket, "k1", clock())) == (None, "unsent")
    clock.skip(hours=25)
    with pytest.raises(Rejected, match="the mailbox is full"):
        imap.send(ticket)


def test_a_mail_past_the_servers_size_is_refused_by_name(imap):
    with pytest.raises(Rejected, match="too large"):
        imap.send(imap.prepare(letter() + b"x\r\n" * 2**19))


def test_a_line_that_is_one_dot_arrives(account, imap):
    imap.send(imap.prepare(letter(body="Above\n.\n.Below")))
    assert account.sent[0].text == "Above\n.\n.Below\n"


@pytest.mark.parametrize("files_sent", [False, True])
def test_a_lost_answer_is_a_doubt_unless_the_provider_filed_the_mail(account, imap, clock, files_sent):
    account.files_sent, ticket = files_sent, imap.prepare(letter())
    account.smtp.answers["DATA"].append("hang up")
    with pytest.raises(Outage):
        imap.send(ticket)
    fate = imap.fate(ticket, "k1", clock())
    assert isinstance(fate, Sent) if files_sent else fate == "unknown"


def test_a_provider_that_files_sent_mail_gets_no_second_copy(account, imap):
    account.files_sent = True
    imap.send(imap.prepare(letter()))
    assert len(account.mails("Sent")) == 1


@pytest.mark.parametrize("name", ['"Sent Messages"', "&XfJT0ZAB-"])  # the second is 已发送
def test_the_servers_own_sent_folder_is_used(account, imap, name):
    with account.client() as client:
        client.create(name)
    imap.send(imap.prepare(letter()))
    assert ([mail.label_ids for mail in account.mails(name)], account.mails("Sent")) == ([{"\\Seen"}], [])


def test_mail_goes_while_imap_is_down_and_is_filed_afterwards(account, connect, imap, clock):
    cut_off = connect(account, imap_url=f"imap://{HOST}:{free_port()}")
    assert cut_off.send(cut_off.prepare(letter()))
    clock.skip(hours=2)
    imap.tidy(keep=())
    imap.tidy(keep=())
    assert len(account.sent) == len(account.mails("Sent")) == 1


def test_a_redis_that_came_back_older_sends_nothing_again(account, imap, redis_server):
    ticket = imap.prepare(letter())
    before = redis_server.client.get(f"morrow:smtp:{ticket}")
    imap.send(ticket)
    redis_server.client.set(f"morrow:smtp:{ticket}", before)
    assert imap.send(ticket) and len(account.sent) == 1


def test_a_full_mailbox_is_named_and_still_sends(dovecot, connect, clock, warnings):
    with Dovecot(extra=QUOTA % 2) as small, MailAccount(small, clock) as account:
        imap = connect(account)
        imap.send(imap.prepare(letter()))
        imap.tidy(keep=())
        assert warnings == []
        for _ in range(2):
            assert imap.send(imap.prepare(letter()))
        imap.tidy(keep=())
        assert (len(account.sent), len(account.mails("Sent"))) == (3, 2)
        assert ["mailbox is full" in each.words("en") for each in warnings] == [True, True]


def test_a_wrong_password_is_named_and_is_not_an_empty_inbox(account, connect, clock):
    imap = connect(account, password="wrong-password")
    for call in (lambda: imap.unhandled(clock(), 1), lambda: imap.send(imap.prepare(letter()))):
        with pytest.raises(SignedOut, match="user name or password") as refusal:
            call()
        assert refusal.value.account == "mailbox" and "wrong-password" not in str(refusal.value)


@pytest.mark.parametrize("password", ['a"b\\c(d', "密码pass"])
def test_a_password_may_hold_any_character(dovecot, connect, clock, password):
    with Dovecot(password=password) as server, MailAccount(server, clock) as account:
        imap = connect(account)
        assert imap.unhandled(clock(), 1) == [] and imap.send(imap.prepare(letter()))


def log_in(account, url, **changes):
    server = replace(Server.at(url, MailServers(**account.settings)), **changes)
    with ImapConnection(server).session() if server.protocol == "IMAP" else logged_in(server):
        pass


@pytest.fixture(scope="module")
def secure(dovecot, tmp_path_factory):
    """The certificate, and for each scheme an account and a port."""
    tls = self_signed(tmp_path_factory.mktemp("tls"))
    with Dovecot(tls) as server, MailAccount(server, tls=tls) as plain:  # noqa: SIM117
        with MailAccount(server, tls=tls, implicit_tls=True) as wrapped:
            ports = {"imap": server.port, "imaps": server.tls_port, "smtp": plain.smtp.port, "smtps": wrapped.smtp.port}
            yield (
                str(tls[0]),
                {scheme: (wrapped if scheme == "smtps" else plain, port) for scheme, port in ports.items()},
            )


@pytest.mark.parametrize("scheme", ["imap", "imaps", "smtp", "smtps"])
def test_the_certificate_and_its_name_are_verified(secure, scheme):
    certificate, (account, port) = secure[0], secure[1][scheme]
    security = "tls" if scheme.endswith("s") else "starttls"
    log_in(account, f"{scheme}://localhost:{port}", security=security, ca_file=certificate)
    with pytest.raises(Outage, match=r"certificate of localhost.*self.signed"):
        log_in(account, f"{scheme}://localhost:{port}", security=security)
    with pytest.raises(Outage, match=r"certificate of 127.0.0.1.*mismatch"):
        log_in(account, f"{scheme}://{HOST}:{port}", security=security, ca_file=certificate)


@pytest.mark.parametrize("setting", ["imap_url", "smtp_url"])
def test_no_password_goes_to_a_server_that_should_offer_starttls_and_does_not(account, setting):
    with pytest.raises(Outage, match="offers no STARTTLS"):
        log_in(account, account.settings[setting], security="starttls")
    assert account.smtp.logins == 0


@pytest.mark.parametrize(
    ("url", "port", "security"),
    [
        ("imaps://imap.example.com", 993, "tls"),
        ("imap://imap.example.com", 143, "starttls"),
        ("smtp://192.0.2.7", 587, "starttls"),
        ("smtp://localhost.example.com:25", 25, "starttls"),
        ("smtps://localhost", 465, "tls"),
        ("imap://[::1]:1143", 1143, "none"),
    ],
)
def test_only_loopback_goes_without_tls(url, port, security):
    server = Server.at(url, MailServers(address="m@example.org", imap_url="imaps://a", smtp_url="smtps://a"))
    assert (server.port, server.security) == (port, security)


@pytest.mark.parametrize("scheme", ["imap", "smtp"])
def test_a_server_that_is_down_or_silent_is_an_outage(account, scheme):
    with pytest.raises(Outage, match="refuses the connection"):
        log_in(account, f"{scheme}://{HOST}:{free_port()}")
    with socket.create_server((HOST, 0)) as silent, pytest.raises(Outage, match="did not answer"):
        log_in(account, f"{scheme}://{HOST}:{silent.getsockname()[1]}", timeout=0.1)
