"""Keeping and dropping the owner's rules, in the `vault` toolset."""

from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.knowledge.rules import Rules, RulesFull
from agent.messaging.held import HeldAction
from agent.messaging.owner_words import OwnerWords
from agent.runs.sending import Sender
from agent.store.notices import Notices
from agent.text.catalog import reason
from agent.text.strings import escape_markdown, one_line


class RuleTools:
    def __init__(
        self, rules: Rules, owner_words: OwnerWords, sender: Sender, notices: Notices, redact: Redactor
    ) -> None:
        self._rules = rules
        self._owner_words = owner_words
        self._sender = sender
        self._notices = notices
        self._redact = redact

    @tool(reads="own")
    def keep_rule(self, clone: Clone, text: str) -> str:
        """Keep the owner's sentence, word for word, as a rule for all runs."""
        run, translate = clone.run, clone.attempt.settings.translate
        own_sentence = self._owner_words.sentence(run, text)
        is_trusted = bool(own_sentence) or not run.grant.exposed
        try:
            rule = self._rules.checked(self._redact(own_sentence or text))
        except RulesFull as error:
            if is_trusted:
                self._notices.tell(stable_key(run.keys, "rules full"), escape_markdown(translate(error.reason)))
            raise
        key = stable_key(run.keys, "keep rule", rule)
        if not is_trusted:
            return "That rule is kept already." if self._rules.has(rule) else self._hold(clone, key, "keep", rule)

        def keep() -> str:
            self._rules.add(rule, key=key)
            self._notices.tell(key, translate("rules.kept", rule=escape_markdown(rule)))
            return "Kept. The owner is being told."

        return clone.attempt.once(key, "rule", reason("rules.effect_keep", rule=rule), keep)

    @tool(reads="own")
    def drop_rule(self, clone: Clone, text: str) -> str:
        """Remove a rule, when the owner asks."""
        attempt, key = clone.attempt, stable_key(clone.run.keys, "drop rule", text)
        # Saved first: after a crash the rule may be gone, and the owner must still be told.
        rule = attempt.checkpoint(f"rule:{key}") or self._rules.find(text)
        attempt.save_checkpoint(f"rule:{key}", rule)
        if clone.run.grant.exposed:
            return self._hold(clone, key, "drop", rule)

        def drop() -> str:
            self._rules.remove(rule)
            self._notices.tell(key, attempt.settings.translate("rules.dropped", rule=escape_markdown(rule)))
            return "Dropped."

        return attempt.once(key, "rule", reason("rules.effect_drop", rule=rule), drop)

    def _hold(self, clone: Clone, key: str, change: str, rule: str) -> str:
        translate = clone.attempt.settings.translate
        action = HeldAction(
            key=key,
            kind=f"{change} rule",
            summary=translate(f"rules.ask_{change}", rule=one_line(rule, 80)),
            shown=translate(f"rules.ask_{change}", rule=rule),
            payload={"rule": rule},
        )
        summary = reason("rules.effect_held", change=reason(f"rules.ask_{change}", rule=rule))
        return clone.attempt.once(key, "held", summary, lambda: self._sender.hold(clone.attempt, action))
