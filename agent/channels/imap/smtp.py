"""One SMTP transaction. Once the server has the final dot, only its answer says whether the mail went."""

import base64
import re
import smtplib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from agent.channels.imap.server import Server
from agent.core.errors import Outage, Rejected

# Servers may scan a mail before they answer its final dot, and giving up early puts it in doubt.
ANSWER_SECONDS = 90

_STATUS = re.compile(rb"\b[45]\.(\d{1,3}\.\d{1,3})\b")
_CAUSES = {
    "1.1": "there is no such recipient",
    "1.2": "the recipient's domain does not exist",
    "2.2": "the mailbox is full",
    "3.4": "the mail is too large",
    "4.5": "the account's sending limit is reached",
    "7.1": "the server's policy forbids it",
}


class NotTaken(Outage):
    """The server said clearly that it did not take the mail, and that it may later."""


class RecipientDeferred(NotTaken):
    """The trouble is one recipient's, such as a full mailbox. Other mail can go."""


@contextmanager
def logged_in(server: Server) -> Iterator[smtplib.SMTP]:
    try:
        with closing(_connect(server)) as smtp:
            smtp.ehlo_or_helo_if_needed()
            if server.security == "starttls":
                if not smtp.has_extn("starttls"):
                    raise server.lacks_starttls()
                smtp.starttls(context=server.tls_context())
                smtp.ehlo()
            _log_in(smtp, server)
            yield smtp
            with suppress(OSError):  # waiting for its answer would only delay recording that the mail went
                smtp.putcmd("quit")
    except smtplib.SMTPResponseException as error:
        raise server.outage(f"{server.host} answered {error.smtp_code}") from None
    except OSError as error:
        raise server.unreachable(error.__context__ if isinstance(error.__context__, TimeoutError) else error) from None


def submit(
    server: Server, sender: str, recipients: Sequence[str], content: bytes, may_send: Callable[[], bool]
) -> bool:
    """Send to all of the recipients or to none, if `may_send`, which is asked at the last moment before the data.

    After NotTaken or Rejected the mail did not go. After any other error that follows `may_send`, it may have.
    """
    with logged_in(server) as smtp:
        begin_mail(smtp, server, sender, len(content))
        for recipient in recipients:
            code, text = smtp.rcpt(recipient)
            if code not in (250, 251):
                raise _refusal(code, text, RecipientDeferred)
        if not may_send():
            return False
        if smtp.sock:
            smtp.sock.settimeout(max(server.timeout, ANSWER_SECONDS))
        try:
            code, text = smtp.data(content)
        except smtplib.SMTPDataError as error:
            code, text = error.smtp_code, b""
        if 400 <= code < 600:
            raise _refusal(code, text, NotTaken)
        if code != 250:
            raise server.outage(f"{server.host} gave no clear answer to a mail")
        return True


def begin_mail(smtp: smtplib.SMTP, server: Server, sender: str, size: int) -> None:
    code, text = smtp.mail(sender, [f"SIZE={size}"] if smtp.has_extn("size") else [])
    if code == 552 and _status(text) != "2.2":
        raise Rejected(f"SMTP: {_CAUSES['3.4']} ({code})")
    if code != 250:  # this is about the account, so every mail must wait
        raise server.outage(f"{server.host} will not send as {sender}: {_cause(code, text)}", "mailbox.fix_sender")


def _connect(server: Server) -> smtplib.SMTP:
    # Left unnamed, the library looks up this machine's name, which can be slow and gives it away.
    if server.security == "tls":
        return smtplib.SMTP_SSL(
            server.host, server.port, "localhost", timeout=server.timeout, context=server.tls_context()
        )
    return smtplib.SMTP(server.host, server.port, "localhost", server.timeout)


def _log_in(smtp: smtplib.SMTP, server: Server) -> None:
    if not smtp.has_extn("auth"):  # a local relay may ask for no login. One that does will refuse the sender.
        return
    if "PLAIN" in smtp.esmtp_features["auth"].upper().split():  # the library's own takes only ASCII
        login = f"\0{server.username}\0{server.password}".encode()
        code, _ = smtp.docmd("AUTH", f"PLAIN {base64.b64encode(login).decode()}")
    else:
        try:
            code, _ = smtp.login(server.username, server.password)
        except smtplib.SMTPAuthenticationError as error:
            code = error.smtp_code
        except UnicodeEncodeError:
            raise server.wrong_password() from None
    if code >= 500:
        raise server.wrong_password()
    if code != 235:
        raise server.outage(f"{server.host} cannot log anyone in now ({code})")


def _refusal(code: int, text: bytes, temporary: type[NotTaken]) -> Exception:
    if _status(text) == "4.5" or code in (421, 530):  # about the account or the server, and not this mail
        return NotTaken("SMTP", _cause(code, text))
    return Rejected(f"SMTP: {_cause(code, text)}") if code >= 500 else temporary("SMTP", _cause(code, text))


def _cause(code: int, text: bytes) -> str:
    """A server's own words may quote an address, so only its codes are used."""
    return f"{_CAUSES.get(_status(text), 'the server refused')} ({code})"


def _status(text: bytes) -> str:
    found = _STATUS.search(text)
    return found[1].decode() if found else ""
