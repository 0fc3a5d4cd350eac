"""The owner's rules: one note, which every run but an outsider's starts with."""

import re
from dataclasses import dataclass

from agent.core.errors import InputError
from agent.knowledge.layout import RULES
from agent.knowledge.markup import EXPOSED_PROPERTY, split_front_matter, without_comments
from agent.knowledge.vault import Vault
from agent.text.catalog import Reason, reason
from agent.text.strings import casefolded, one_line

RULES_LIMIT = 6000  # Characters of all the rules, which every request pays for,
RULE_LIMIT = 500  # and of one that a clone adds.

_BULLET = re.compile(r"^\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_TITLE = re.compile(r"\A# +(?:(?:my )?rules|规则)\s*(?:\n|\Z)", re.IGNORECASE)


class RulesFull(InputError):
    """One more rule would pass the limit."""


@dataclass(frozen=True)
class RulesInForce:
    text: str
    problems: list[Reason]


class Rules:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def read(self) -> RulesInForce:
        """Past the limit, as many whole lines as fit."""
        text, problems = self._whole()
        if len(text) > RULES_LIMIT:
            kept = text[: RULES_LIMIT + 1].rpartition("\n")[0] or text[:RULES_LIMIT]
            first_lost = one_line(text[len(kept) :], 80)
            problems.append(reason("rules.too_long", path=self._path(), limit=RULES_LIMIT, first=first_lost))
            text = kept
        return RulesInForce(text, problems)

    def has(self, rule: str) -> bool:
        return _plain(rule) in map(_plain, self._whole()[0].split("\n"))

    def checked(self, rule: str) -> str:
        """The rule as it would be written. Raises InputError if it cannot be added."""
        rule = _BULLET.sub("", one_line(rule, RULE_LIMIT + 2))
        if not any(map(str.isalnum, rule)) or len(rule) > RULE_LIMIT:
            raise InputError(f"A rule holds between 1 and {RULE_LIMIT} characters. Put longer guidance in a note.")
        if re.search("<!--|-->|%%", rule):
            raise InputError("A rule cannot hold the marks of a comment, which could hide other rules.")
        if not self.has(rule) and len(f"{self._whole()[0]}\n- {rule}") > RULES_LIMIT:
            raise RulesFull(reason("rules.full", rule=rule, path=self._path(), limit=RULES_LIMIT))
        return rule

    def add(self, rule: str, *, key: str) -> None:
        if not self.has(rule := self.checked(rule)):
            self._vault.append(self._path(), f"- {rule}", key=key, exposed=False)

    def find(self, words: str) -> str:
        """The one rule that is these words, or holds them."""
        rules = [_BULLET.sub("", line).strip() for line in self._whole()[0].split("\n") if _plain(line)]
        wanted = _plain(words)
        found = {rule for rule in rules if _plain(rule) == wanted} or {rule for rule in rules if wanted in _plain(rule)}
        if not wanted or len(found) != 1:
            raise InputError(f"{len(found)} rules hold those words. Give one rule, as it stands in your instructions.")
        return found.pop()

    def remove(self, rule: str) -> None:
        """Nothing happens if it is gone already."""
        for path in self._vault.rules_notes()[0]:
            note = self._vault.read(path)
            kept = "\n".join(line for line in note.text.split("\n") if _plain(without_comments(line)) != _plain(rule))
            if kept != note.text:
                self._vault.write(path, kept, version=note.version, exposed=False)
        if self.has(rule):
            raise InputError(reason("rules.not_removed", path=self._path()))

    def _path(self) -> str:
        return next(iter(self._vault.rules_notes()[0]), RULES)

    def _whole(self) -> tuple[str, list[Reason]]:
        paths, problems = self._vault.rules_notes()
        texts = []
        for path in paths:
            try:
                note = self._vault.read(path)
            except InputError as error:
                problems.append(error.reason)
                continue
            if note.exposed:
                problems.append(reason("knowledge.exposed", path=path, property=EXPOSED_PROPERTY))
            else:
                texts.append(_TITLE.sub("", without_comments(split_front_matter(note.text)[1]).strip()))
        return "\n".join(line.rstrip() for text in texts for line in text.split("\n") if line.strip()), problems


def _plain(line: str) -> str:
    return " ".join(casefolded(_BULLET.sub("", line)).split()).rstrip(".!。")
