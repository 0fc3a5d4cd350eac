"""Decide, from its headers alone, whose a mail is and whether anyone needs to read it."""

import re
from dataclasses import dataclass
from typing import Literal

from agent.channels.mail.parse import Mail
from agent.channels.mail.quotes import is_forward, is_reply
from agent.channels.mail.sender import check_sender
from agent.core.mailbox import KEY_HEADER
from agent.core.settings import Settings

CALENDAR_ADDRESS = "calendar-notification@google.com"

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
    r"\[?(?:(?:out of (?:the )?office )?auto(?:matic|mated)?[- ]?(?:reply|response)"
    r"|自[动動](?:回[复覆]|答复|応答|返信)"
    r"|automatische antwort|réponse automatique|respuesta automática|risposta automatica|resposta automática"
    r"|automatisch antwoord|автоматический ответ|автоответ) ?[:：\]]",
    re.I,
)
# A person may begin a new mail with these words, but not an answer.
_AWAY_SUBJECT = re.compile(r"(?:out of (?:the )?office|auto|vacation reply|abwesenheitsnotiz) ?(?:[:：]|re:)", re.I)
_AUTO_REPLY_HEADERS = ("x-autoreply", "x-autorespond", "x-autoresponder", "x-autoreply-from", "x-qq-auto-reply")
_DISCUSSION_HEADERS = ("list-post", "mailing-list", "x-mailing-list")

Kind = Literal["owner", "unproven", "outsider", "allowed", "calendar", "noise", "own"]


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    reason: str = ""


def is_automatic(mail: Mail) -> bool:
    """A program wrote it. A person's post to a discussion list is not automatic."""
    return bool(_robot(mail))


def judge(mail: Mail, labels: frozenset[str], own_address: str, settings: Settings) -> Verdict:
    robot = _robot(mail)
    if (mail.sender and mail.sender == own_address.lower()) or (robot and mail.header(KEY_HEADER)):
        return Verdict("own")
    if _is_from_calendar(mail):
        return Verdict("calendar")
    # What the owner wrote to a list was not said to Morrow.
    noise = robot or ("list" if _is_from_list(mail) else "")
    if not noise and mail.sender in settings.owner.emails:
        doubt = check_sender(mail)
        return Verdict("unproven", doubt) if doubt else Verdict("owner")
    noise = noise or ("promotion" if "CATEGORY_PROMOTIONS" in labels else "")
    if not noise:
        return Verdict("outsider")
    # Telling the owner of their own holiday notice would draw the next one.
    is_echo = noise == "auto-reply" and mail.sender in settings.owner.emails
    return Verdict("allowed" if _is_allowed(mail.sender, settings.mail.allow) and not is_echo else "noise", noise)


def _robot(mail: Mail) -> str:
    submitted = _keyword(mail, "auto-submitted")
    if _is_bounce(mail):
        return "bounce"
    if submitted == "auto-replied" or _is_auto_reply(mail):
        return "auto-reply"
    if mail.header("return-path").replace(" ", "") == "<>":
        return "bounce"
    if submitted not in ("", "no") or _NO_REPLY.search(mail.sender.rpartition("@")[0]) or _is_from_calendar(mail):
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


def _is_from_calendar(mail: Mail) -> bool:
    return CALENDAR_ADDRESS in (mail.sender, mail.header("sender").lower().rpartition("<")[2].rstrip(">"))


def _is_from_list(mail: Mail) -> bool:
    return _keyword(mail, "precedence") == "list" or any(n in mail.headers for n in ("list-id", *_DISCUSSION_HEADERS))


def _is_allowed(sender: str, allowed: list[str]) -> bool:
    domain = "." + sender.rpartition("@")[2]
    return any(sender == entry or domain.endswith("." + entry.removeprefix("@")) for entry in allowed)


def _keyword(mail: Mail, header: str) -> str:
    return re.split(r"[;(\s]", mail.header(header), maxsplit=1)[0].lower()
