"""Decide, from its headers alone, whose a mail is and whether anyone needs to read it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from agent.channels.mail.addresses import same_mailbox
from agent.channels.mail.parse import Mail, parse_headers, parse_mail
from agent.channels.mail.quotes import is_forward, is_reply
from agent.channels.mail.sender import Proof
from agent.core.channel import Author
from agent.core.errors import InputError
from agent.core.mailbox import KEY_HEADER, RawMail
from agent.core.settings import Settings
from agent.text.catalog import Reason

_DAEMON = re.compile(r"mail(?:er)?[-_. ]?daemon|post[-_]?master|mdaemon", re.I)
_NO_REPLY = re.compile(r"(?:^|[-_.+])(?:no|do[-_.]?not)[-_.]?reply(?:$|[-_.+\d])")
# Whole phrases that servers write, at the very start: a person's "Re:" or "Fwd:" before one does not match.
_BOUNCE_SUBJECT = re.compile(
    r"(?:undeliver(?:able|ed)(?: mail| message)?|returned mail|mail delivery failed|未送达|无法投递|系统退信) ?[:：]"
    r"|undelivered mail returned to sender|delivery status notification(?: ?\(|$)"
    r"|(?:failure notice|mail system error)$",
    re.I,
)
_AUTO_REPLY_SUBJECT = re.compile(
    r"[\[【(（]?(?:(?:out of (?:the )?office |vacation )?auto(?:matic|mated)?[- ]?(?:reply|response)"
    r"|out of (?:the )?office reply|(?:qq ?|假期|休假|来自.{1,60}的)?自[动動](?:回[复覆]|答复|応答|返信)"
    r"|automatische antwort|réponse automatique|respuesta automática|risposta automatica|resposta automática"
    r"|automatisch antwoord|автоматический ответ|автоответ) ?(?:[:：\]】)）]|[-–—] |[.!。！]?$)",
    re.I,
)
# A person may begin a new mail with these words, but not an answer.
_AWAY_SUBJECT = re.compile(r"(?:out of (?:the )?office|auto|vacation reply|abwesenheitsnotiz) ?(?:[:：]|re:|$)", re.I)
_AUTO_REPLY_HEADERS = ("x-autoreply", "x-autorespond", "x-autoresponder", "x-autoreply-from", "x-qq-auto-reply")
_DISCUSSION_HEADERS = ("list-post", "mailing-list", "x-mailing-list")


@dataclass(frozen=True)
class Verdict:
    kind: Author
    reason: str = ""  # the kind of noise: "bounce", "auto-reply", "list" or "promotion"
    doubt: Reason | None = None  # why an owner's address is unproven
    event_id: str = ""  # what a calendar's notification is about
    outside_thread: bool = False  # the owner wrote it, but which mail it answers is not proved


class MailFilter:
    def __init__(
        self,
        settings: Settings,
        own_address: Callable[[], str],
        check_sender: Callable[[Mail, RawMail], Proof],
        calendar_hint: Callable[[Mail], str | None] = lambda mail: None,
    ) -> None:
        self._settings = settings
        self._own_address = own_address
        self._check_sender = check_sender
        self._calendar_hint = calendar_hint

    def read(self, raw: RawMail) -> tuple[Mail, Verdict, Reason | None]:
        """The mail, whose it is, and why its body cannot be read if it cannot."""
        try:
            mail, fault = parse_mail(raw.content), None
        except InputError as error:
            mail, fault = parse_headers(raw.content), error.reason
        verdict = self._judge(mail, raw)
        # From here on the owner has the address that is in the settings, however this mail spells it.
        return replace(mail, sender=self._owner_address(mail.sender) or mail.sender), verdict, fault

    def _owner_address(self, sender: str) -> str:
        emails = self._settings.owner.emails
        return sender if sender in emails else next((each for each in emails if same_mailbox(sender, each)), "")

    def _judge(self, mail: Mail, raw: RawMail) -> Verdict:
        robot = _robot(mail)
        if (mail.sender and mail.sender == self._own_address().lower()) or (robot and mail.header(KEY_HEADER)):
            return Verdict("own")
        if (event_id := self._calendar_hint(mail)) is not None:
            return Verdict("calendar", event_id=event_id)
        names_owner = bool(self._owner_address(mail.sender))
        # What the owner wrote to a list was not said to Morrow.
        noise = robot or ("list" if is_from_list(mail) else "")
        if not noise and names_owner:
            proof = self._check_sender(mail, raw)
            if proof.doubt:
                return Verdict("unproven", doubt=proof.doubt)
            return Verdict("owner", outside_thread=not proof.covers_thread)
        noise = noise or ("promotion" if "promotion" in raw.marks else "")
        if not noise:
            return Verdict("outsider")
        # Telling the owner of their own away message would trigger the next one.
        would_loop = noise == "auto-reply" and names_owner
        is_read = is_allowed(mail.sender, self._settings.mail.allow) and not would_loop
        return Verdict("allowed" if is_read else "noise", noise)


def is_automatic(mail: Mail) -> bool:
    """Whether a program wrote it. A person's post to a discussion list is not automatic."""
    return bool(_robot(mail))


def _robot(mail: Mail) -> str:
    submitted = _keyword(mail, "auto-submitted")
    if _is_bounce(mail):
        return "bounce"
    if submitted == "auto-replied" or _is_auto_reply(mail):
        return "auto-reply"
    if mail.header("return-path").replace(" ", "") == "<>":
        return "bounce"
    if submitted not in ("", "no") or _NO_REPLY.search(mail.sender.rpartition("@")[0]) or _is_notification(mail):
        return "list"
    bulk = _keyword(mail, "precedence") in ("bulk", "junk") or "list-unsubscribe" in mail.headers
    return "list" if bulk and not any(name in mail.headers for name in _DISCUSSION_HEADERS) else ""


def _is_bounce(mail: Mail) -> bool:
    if _keyword(mail, "content-type") == "multipart/report" or "x-failed-recipients" in mail.headers:
        return True
    if is_reply(mail.subject) or is_forward(mail.subject):
        return False
    # Many servers sign with a bare MAILER-DAEMON, which is no address.
    daemon = _DAEMON.match(mail.sender) if mail.sender else _DAEMON.search(mail.header("from"))
    return bool(daemon or mail.header("from").endswith("<>") or _BOUNCE_SUBJECT.match(mail.subject))


def _is_auto_reply(mail: Mail) -> bool:
    return bool(
        any(_keyword(mail, name) not in ("", "no", "false") for name in _AUTO_REPLY_HEADERS)
        or "auto_reply" in (_keyword(mail, "precedence"), _keyword(mail, "x-precedence"))
        or _keyword(mail, "x-apple-action") == "vacation"
        or _AUTO_REPLY_SUBJECT.match(mail.subject)
        or (mail.references and _AWAY_SUBJECT.match(mail.subject))
    )


def _is_notification(mail: Mail) -> bool:
    """A calendar's invitation names a person in From, and the program that sent it in Sender."""
    return "calendar-notification@" in f"{mail.sender} {mail.header('sender')}".lower()


def is_from_list(mail: Mail) -> bool:
    return _keyword(mail, "precedence") == "list" or any(n in mail.headers for n in ("list-id", *_DISCUSSION_HEADERS))


def is_allowed(sender: str, allowed: list[str]) -> bool:
    domain = "." + sender.rpartition("@")[2]
    return any(sender == entry or domain.endswith("." + entry.removeprefix("@")) for entry in allowed)


def _keyword(mail: Mail, header: str) -> str:
    return re.split(r"[;(\s]", mail.header(header), maxsplit=1)[0].lower()
