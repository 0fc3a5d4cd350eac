"""Whether a mail really comes from the address in its From line, was meant for Morrow, and is not a replay."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from agent.channels.mail.addresses import same_mailbox
from agent.channels.mail.dmarc import check_dmarc
from agent.channels.mail.domains import Dns
from agent.channels.mail.parse import Mail, parse_headers
from agent.channels.mail.signatures import aligned_signatures, is_valid
from agent.core.errors import Outage
from agent.core.mailbox import Mailbox, RawMail
from agent.store.flags import Flags
from agent.text.catalog import Reason, reason
from agent.text.strings import one_line

LONGEST_DNS_WAIT = timedelta(hours=1)

_REMEMBERED = timedelta(days=3650)  # a signature stays valid for as long as its key is published
_COPIES_CHECKED = 20
_REPLY_HEADERS = ("in-reply-to", "references")
# A signature covers the lowest of two such headers, and Morrow would read the topmost.
_SINGLE_HEADERS = ("to", "cc", "subject", "message-id", "content-type", "content-transfer-encoding", *_REPLY_HEADERS)


@dataclass(frozen=True)
class Proof:
    doubt: Reason | None = None  # why the sender is not proved, and what the owner can do about it
    covers_thread: bool = True  # False when someone else may have chosen which mail this one answers


class SenderCheck:
    def __init__(
        self, mailbox: Mailbox, authserv_ids: Sequence[str], dns: Dns, flags: Flags, *, dmarc_suffices: bool = False
    ) -> None:
        """`dmarc_suffices` is for a provider that drops a repeated Message-ID itself. There, a Bcc is obeyed too."""
        self._mailbox = mailbox
        self._authserv_ids = authserv_ids
        self._dns = dns
        self._flags = flags
        self._dmarc_suffices = dmarc_suffices

    def check(self, mail: Mail, raw: RawMail) -> Proof:
        """Raises Outage while DNS gives no answer, for up to LONGEST_DNS_WAIT."""
        if self._dmarc_suffices and not check_dmarc(mail, self._authserv_ids):
            with suppress(Outage):  # kept only in case this mail is later copied to another mailbox
                self._claim(mail, raw)
            return Proof()
        if earlier := self._flags.value(f"proved:{raw.id}"):  # a mail is read again for each attempt
            return Proof(covers_thread=earlier == "with thread")
        proof = self._prove(mail, raw)
        if proof.doubt:
            return proof
        if self._was_handled_before(mail, raw) or not self._claim(mail, raw):
            return Proof(reason("mailbox.replayed"))
        self._flags.set(f"proved:{raw.id}", "with thread" if proof.covers_thread else "alone")
        return proof

    def _prove(self, mail: Mail, raw: RawMail) -> Proof:
        try:
            return prove_sender(mail, raw.content, self._mailbox.address(), self._authserv_ids, self._dns)
        except Outage:
            if self._flags.set_once(f"dns wait began:{raw.id}"):
                self._flags.set(f"dns wait:{raw.id}", keep=LONGEST_DNS_WAIT)
            if self._flags.get(f"dns wait:{raw.id}"):
                raise
            return Proof(reason("mailbox.dns_failed"))

    def _claim(self, mail: Mail, raw: RawMail) -> bool:
        """False for a replay: whoever has a copy of a signed mail can send it again, with unsigned headers changed."""
        unbound = [each.value for each in aligned_signatures(mail) if "message-id" not in each.headers]
        names = [
            f"obeyed:{hashlib.sha256(each).hexdigest()[:32]}" for each in (mail.message_id.encode(), *unbound) if each
        ]
        for name in names:
            self._flags.set_once(name, raw.id, _REMEMBERED)
        return all(self._flags.value(name) == raw.id for name in names)

    def _was_handled_before(self, mail: Mail, raw: RawMail) -> bool:
        """The mailbox remembers even when Redis was wiped. A forged copy that came first does not count."""
        if not mail.message_id:
            return False
        copies = self._mailbox.search(f"rfc822msgid:{mail.message_id}", _COPIES_CHECKED)
        for copy in filter(None, map(self._mailbox.fetch, set(copies) - {raw.id})):
            head = parse_headers(copy.content)
            is_same = (head.sender, head.message_id) == (mail.sender, mail.message_id)
            if is_same and copy.marks & {"acting", "handled"} and not self._prove(head, copy).doubt:
                return True
        return False


def prove_sender(mail: Mail, content: bytes, own_address: str, authserv_ids: Sequence[str], dns: Dns) -> Proof:
    """By the receiving server's DMARC result, or else by a DKIM signature. Raises Outage if DNS gives no answer."""
    if not mail.sender:
        return Proof(reason("mailbox.not_one_sender"))
    dmarc_doubt = check_dmarc(mail, authserv_ids) if authserv_ids else reason("mailbox.no_proof")
    signatures = aligned_signatures(mail)
    if dmarc_doubt and not signatures:
        return Proof(dmarc_doubt)
    if doubled := [name for name in _SINGLE_HEADERS if len(mail.headers.get(name, ())) > 1]:
        return Proof(reason("mailbox.doubled_header", header=doubled[0].title()))
    recipients = {"to": mail.to, "cc": mail.cc}
    naming_morrow = {name for name, each in recipients.items() if any(same_mailbox(one, own_address) for one in each)}
    if not naming_morrow:
        return Proof(reason("mailbox.not_addressed", address=own_address))
    if not dmarc_doubt:
        return Proof()
    required = {"from", "subject"} & set(mail.headers)
    covering = [each for each in signatures if required <= each.headers and naming_morrow & each.headers]
    for signature in covering:
        if is_valid(signature, content, dns):
            return Proof(covers_thread=set(_REPLY_HEADERS) & set(mail.headers) <= signature.headers)
    domain = one_line(mail.sender.rpartition("@")[2], 100)
    return Proof(reason("mailbox.bad_signature" if covering else "mailbox.partial_signature", domain=domain))
