"""DKIM signatures that Morrow verifies itself. The library does not check who signed, or which headers."""

import base64
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import dkim
from dkim.util import InvalidTagValueList, parse_tag_value

from agent.channels.mail.domains import Dns, vouches_for
from agent.channels.mail.parse import Mail

MAX_SIGNATURES = 5  # of the sender's own domain; each costs a DNS lookup and a hash of the body

_SILENT = logging.Logger("dkim", logging.CRITICAL + 1)  # it logs header values


@dataclass(frozen=True)
class Signature:
    place: int  # among the mail's DKIM-Signature headers
    headers: frozenset[str]
    value: bytes
    is_strong: bool  # it covers the whole body, with a hash that is not broken


def aligned_signatures(mail: Mail) -> list[Signature]:
    """Those that claim to be by the domain in From. None has been verified."""
    return list(_aligned(mail))[:MAX_SIGNATURES]


def is_valid(signature: Signature, content: bytes, dns: Dns) -> bool:
    """Raises Outage when DNS does not answer. The library would take that for a bad signature."""

    def public_key(name: bytes, timeout: float = 0) -> bytes | None:
        records = dns.lookup(name.decode(errors="replace"), "TXT")
        return b"".join(records[0].strings) if records else None

    with suppress(dkim.DKIMException, ValueError, LookupError):
        return signature.is_strong and bool(dkim.DKIM(content, _SILENT).verify(signature.place, public_key))
    return False


def _aligned(mail: Mail) -> Iterator[Signature]:
    for place, header in enumerate(mail.headers.get("dkim-signature", ())[: 4 * MAX_SIGNATURES]):
        with suppress(InvalidTagValueList, ValueError, KeyError):
            tags = parse_tag_value(header.encode())
            if vouches_for(tags[b"d"].decode().lower(), mail.sender.rpartition("@")[2]):
                yield Signature(
                    place,
                    headers=frozenset(re.split(r"\s*:\s*", tags[b"h"].decode().lower())),
                    value=base64.b64decode(tags[b"b"]).lstrip(b"\0"),
                    is_strong=b"l" not in tags and tags[b"a"].endswith(b"sha256"),
                )
