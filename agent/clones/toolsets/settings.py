"""Travel and settings, changed by asking."""

from typing import Literal

from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.core.preferences import Preferences, SettingsChange
from agent.core.run import stable_key
from agent.messaging.held import HeldAction
from agent.policy.approval import trip_needs_approval
from agent.runs.sending import Sender
from agent.text.catalog import reason
from agent.text.strings import one_line

SETTINGS = "settings"  # the kind of its effect, and of its held action


class SettingsTools:
    def __init__(self, preferences: Preferences, sender: Sender) -> None:
        self._preferences = preferences
        self._sender = sender

    @tool(reads="own")
    def change_settings(
        self,
        clone: Clone,
        name: Literal["timezone", "language", "quiet_hours", "daily_usd", "monthly_usd"],
        value: str,
        first_day: str = "",
        last_day: str = "",
    ) -> str:
        """When the owner asks. A trip: timezone, as Europe/Berlin with last_day, or home. quiet_hours: 22:00-08:00 or
        none."""
        attempt, run = clone.attempt, clone.run
        if run.grant.origin != "owner":
            raise InputError("Settings change only when the owner asks.")
        if name == "timezone":
            if not last_day and value.strip().lower() != "home":
                raise InputError("Give the trip's last_day. For a move, the owner sets owner.timezone in morrow.toml.")
            change = self._preferences.read_trip(value, first_day, last_day)
        else:
            change = self._preferences.read_setting(name, value)
        words, key = change.words(attempt.settings), stable_key(run.keys, SETTINGS, change.model_dump_json())
        if name == "timezone" and not trip_needs_approval(run.grant):
            return attempt.once(key, SETTINGS, reason("settings.changed", change=words), lambda: self._apply(change))
        action = HeldAction(
            key=key,
            kind=SETTINGS,
            summary=one_line(words),
            shown=words,
            payload=change.model_dump(mode="json"),
            target=name,
        )
        summary = reason("settings.held", change=words)
        return attempt.once(key, SETTINGS, summary, lambda: self._sender.hold(attempt, action))

    def _apply(self, change: SettingsChange) -> str:
        self._preferences.apply(change)
        return (
            "Changed. New plans, quiet hours and times with no offset follow the owner. What is already on the "
            "calendar, recurring tasks included, has not moved."
        )
