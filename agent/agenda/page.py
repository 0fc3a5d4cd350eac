# shim
from collections.abc import Sequence
from typing import NamedTuple

from agent.fetch.verify import Condition, check_page


class Look(NamedTuple):
    holds: bool | None
    evidence: str
    text: str


def look(check: Condition, private_hosts: Sequence[str]) -> Look:
    verdict = check_page(check, private_hosts)
    return Look(verdict.holds, verdict.evidence.words("en"), verdict.text)
