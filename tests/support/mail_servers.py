"""A real Dovecot and a strict SMTP server, on loopback, with what people do to a mailbox from outside."""

import asyncio
import grp
import imaplib
import logging
import os
import pwd
import secrets
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
from collections import deque
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import format_datetime, parseaddr
from itertools import count
from pathlib import Path

import psutil
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from agent.sandbox.message import Mail, compose
from tests.support.redis_server import free_port
from tests.support.waiting import wait_for

DOVECOT = shutil.which("dovecot", path=os.environ.get("PATH", "") + ":/usr/sbin")
HOST, AUTHSERV_ID = "127.0.0.1", "mx.example.org"
OWNER, PASSWORD = "owner@example.com", "imap-pass-5172"

logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd warns of its own internals at each login

CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
listen = {host}
protocols = imap
auth_failure_delay = 0
auth_mechanisms = plain
first_valid_uid = 1
mail_fsync = never
mailbox_list_index = no
mail_max_userip_connections = 200
mail_location = maildir:~/Maildir
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
{tls}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/homes/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
{extra}
"""
QUOTA = """
mail_plugins = quota
protocol imap {
  mail_plugins = quota imap_quota
}
plugin {
  quota = maildir
  quota_rule = *:messages=%d
}
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Dovecot:
    """`with Dovecot() as server`. Any user name logs in with the password. `tls` is (certificate, key)."""

    def __init__(self, tls=None, extra="", password=PASSWORD):
        self.password, self.port, self.tls_port = password, free_port(), free_port() if tls else 0
        # Dovecot keeps no mail as root, and "nobody" cannot reach pytest's own temporary folders.
        self.user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self.folder = Path(tempfile.mkdtemp(prefix="dovecot-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.make_folder(self.folder / "homes")
        (self.folder / "config").write_text(
            CONFIG.format(
                **{name: getattr(self, name) for name in ("folder", "password", "port", "tls_port")},
                host=HOST,
                user=self.user.pw_name,
                group=grp.getgrgid(self.user.pw_gid).gr_name,
                tls=f"ssl_cert = <{tls[0]}\nssl_key = <{tls[1]}" if tls else "ssl = no",
                extra=extra,
            )
        )

    def make_folder(self, path):
        if not path.exists():
            self.make_folder(path.parent)
            path.mkdir()
            os.chown(path, self.user.pw_uid, self.user.pw_gid)

    def start(self):
        self.process = subprocess.Popen([DOVECOT, "-F", "-c", self.folder / "config"])
        wait_for(lambda: self.process.poll() is not None or is_listening(self.port), "Dovecot to start")
        assert self.process.poll() is None, "Dovecot did not start"
        return self

    def stop(self):
        sessions = psutil.Process(self.process.pid).children()  # these outlive their parent for a while
        self.process.terminate()
        for session in sessions:
            with suppress(psutil.NoSuchProcess):
                session.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class SmtpServer:
    """Wants a login, its own user as the sender, CRLF and the headers that providers insist on.

    `answers[command]` queues replies to give in place of the usual one. "hang up" keeps a mail and never says so.
    """

    def __init__(self, account, tls=None, implicit_tls=False):
        self.account, self.port, self.received = account, free_port(), []
        self.answers = {"MAIL": deque(), "RCPT": deque(), "DATA": deque()}
        self.logins = 0
        context = None
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(*tls)
        self._controller = Controller(
            self,
            HOST,
            self.port,
            server_hostname=AUTHSERV_ID,
            ready_timeout=60,
            authenticator=self._authenticate,
            auth_require_tls=False,
            data_size_limit=2**20,
            **({"ssl_context": context} if implicit_tls else {"tls_context": context}),
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *error):
        self._controller.stop()

    def _authenticate(self, server, session, envelope, mechanism, login):
        self.logins += 1
        expected = (self.account.address.encode(), self.account.dovecot.password.encode())
        return AuthResult(success=(login.login, login.password) == expected, handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if not session.authenticated:
            return "530 5.7.0 Log in first"
        if address != self.account.address:
            return "553 5.7.1 That sender is not yours"
        envelope.mail_from = address
        return self.answers["MAIL"].popleft() if self.answers["MAIL"] else "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        answer = self.answers["RCPT"].popleft() if self.answers["RCPT"] else "250 OK"
        if address.startswith("nobody@"):
            return f"550 5.1.1 {address} is unknown here"
        if answer.startswith("250"):
            envelope.rcpt_tos.append(address)
            await asyncio.to_thread(self.account.on_recipient)
        return answer

    async def handle_DATA(self, server, session, envelope):
        raw, answer = envelope.original_content, self.answers["DATA"].popleft() if self.answers["DATA"] else "250 OK"
        mail = Mail("", "", raw, self.account.clock(), set())
        if raw.count(b"\n") != raw.count(b"\r\n") or not raw.isascii():
            return "550 5.6.0 Bare line feed, or 8-bit data"
        if [name.lower() for name, _ in mail.fields if name in ("From", "Date", "Message-ID")] != [
            "from",
            "date",
            "message-id",
        ] or mail.addresses("From") != [envelope.mail_from]:
            return "550 5.6.0 From, Date and Message-ID must each be there once"
        if answer == "hang up" or answer.startswith("250"):
            mail.envelope_to = envelope.rcpt_tos
            self.received.append(mail)
            await asyncio.to_thread(self.account.on_sent, mail)
        if answer == "hang up":
            server.transport.abort()
        return answer


class MailAccount:
    """A new mailbox for Morrow. `deliver` and `sent` are like those of the sandbox's Gmail."""

    def __init__(self, dovecot, clock=lambda: datetime.now(UTC), **smtp):
        self.dovecot, self.clock = dovecot, clock
        self.address = f"morrow-{secrets.token_hex(4)}@example.org"
        self.maildir = dovecot.folder / "homes" / self.address / "Maildir"
        self.echo = False  # Each sent mail comes back to the inbox.
        self.files_sent = False  # The provider puts a copy in Sent by itself.
        self.smtp = SmtpServer(self, **smtp)
        self._numbers = count(1)

    def __enter__(self):
        self.smtp.__enter__()
        return self

    def __exit__(self, *error):
        self.smtp.__exit__()

    @property
    def settings(self):
        """For [mailbox]."""
        return {
            "address": self.address,
            "imap_url": f"imap://{HOST}:{self.dovecot.port}",
            "smtp_url": f"smtp://{HOST}:{self.smtp.port}",
            "password": self.dovecot.password,
            "authserv_ids": [AUTHSERV_ID],
        }

    @property
    def sent(self):
        return list(self.smtp.received)

    def on_recipient(self):
        """The last moment before a mail's data, for whoever wants to act then."""

    def on_sent(self, mail):
        if self.echo:
            self.deliver_raw(mail.raw)
        if self.files_sent:
            self.deliver_raw(mail.raw, "Sent")

    def deliver(
        self, body, subject=None, sender=OWNER, dmarc="pass", headers=None, reply_to=None, attachments=(), **where
    ):
        fields = {"From": sender, "To": self.address, "Subject": "Hello", "Date": format_datetime(self.clock())}
        fields["Message-ID"] = f"<{secrets.token_hex(12)}@mail.example.com>"
        if reply_to:
            fields["Subject"] = "Re: " + reply_to.subject.removeprefix("Re: ")
            fields["In-Reply-To"] = reply_to.header("Message-ID")
            fields["References"] = f"{reply_to.header('References')} {reply_to.header('Message-ID')}".strip()
        fields |= ({} if subject is None else {"Subject": subject}) | (headers or {})
        result = f"dmarc={dmarc} header.from={parseaddr(sender)[1].rpartition('@')[2]}" if dmarc else "none"
        raw = compose({name: value for name, value in fields.items() if value is not None}, body, None, attachments)
        return self.deliver_raw(f"Authentication-Results: {AUTHSERV_ID}; {result}\r\n".encode() + raw, **where)

    def deliver_raw(self, raw, folder="", at=None):
        box, at = self.maildir / f".{folder}" if folder else self.maildir, at or self.clock()
        for part in ("cur", "new", "tmp"):
            self.dovecot.make_folder(box / part)
        file = box / "tmp" / f"{int(time.time())}.M{next(self._numbers):06}.test"
        file.write_bytes(raw)
        os.chown(file, self.dovecot.user.pw_uid, self.dovecot.user.pw_gid)
        os.utime(file, (at.timestamp(), at.timestamp()))  # which Dovecot reports as the time of arrival
        file.rename(box / "new" / file.name)
        return Mail("", "", raw, at, set())

    @contextmanager
    def client(self, folder="INBOX"):
        """Another mail app, which shares no code with Morrow's."""
        with imaplib.IMAP4(HOST, self.dovecot.port, timeout=60) as client:
            client.login(self.address, self.dovecot.password)
            client.exists = client.select(folder)[0] == "OK"
            yield client

    def mails(self, folder="INBOX"):
        """Each with its flags as `label_ids`, and its UID as `id`."""
        with self.client(folder) as client:
            uids = client.uid("SEARCH", "ALL")[1][0].decode().split() if client.exists else []
            fetched = {uid: client.uid("FETCH", uid, "(FLAGS BODY.PEEK[])")[1][0] for uid in uids}
        return [
            Mail(uid, "", raw, self.clock(), {flag.decode() for flag in imaplib.ParseFlags(head)} - {"\\Recent"})
            for uid, (head, raw) in fetched.items()
        ]

    def find(self, mail):
        (found,) = [each for each in self.mails() if each.header("Message-ID") == mail.header("Message-ID")]
        return found

    def flags(self, mail):
        return self.find(mail).label_ids

    def move(self, mail, folder):
        with self.client() as client:
            client.create(folder)
            assert client.uid("MOVE", self.find(mail).id, folder)[0] == "OK"

    def delete(self, mail):
        with self.client() as client:
            client.uid("STORE", self.find(mail).id, "+FLAGS", "\\Deleted")
            client.expunge()

    def renumber(self):
        """Lose Dovecot's list of UIDs and its index, as a restore of the server does. UIDVALIDITY changes."""
        self.dovecot.stop()
        for file in (self.maildir / "dovecot-uidlist", *self.maildir.glob("dovecot*.index*")):
            file.unlink()
        self.dovecot.start()
