"""What `schedule_task` does when it is given `repeat`."""

from agent.agenda.markers import Provenance
from agent.agenda.recurrence import read_rule
from agent.agenda.series import RecurringTasks, Series
from agent.clones.clone import Clone
from agent.core.errors import InputError
from agent.core.run import RETENTION, stable_key
from agent.messaging.held import HeldAction
from agent.policy.approval import series_needs_approval
from agent.runs.sending import Sender
from agent.store.flags import Flags
from agent.text.catalog import reason
from agent.text.strings import one_line

SERIES_A_RUN = 10
REPEAT = "repeat"  # the kind of its effect, and of its held action


class SeriesScheduler:
    def __init__(self, recurring: RecurringTasks, sender: Sender, flags: Flags) -> None:
        self._recurring = recurring
        self._sender = sender
        self._flags = flags

    def schedule(self, clone: Clone, title: str, start: str, description: str, repeat: str, *, notify: bool) -> str:
        attempt, run, settings = clone.attempt, clone.run, clone.attempt.settings
        if run.trigger == "repeat":
            raise InputError("This task already repeats, and a recurring task cannot set another.")
        zone = settings.zone_for(start)
        rule, first = read_rule(repeat, settings.parse_moment(start), zone)
        key = stable_key(run.keys, REPEAT, title, first, description, rule)
        grant = clone.grant.handed_down()
        series = Series(
            provenance=Provenance(event=key, trigger="repeat", grant=grant, parent=run.id, notify=notify),
            title=one_line(title, len(title)),
            description=description,
            start=first,
            rule=rule,
            zone=zone.key,
            thread=run.thread,
        )
        if attempt.effect(key) is None:
            self._recurring.check(series)
            if not self._flags.admit(f"series:{run.keys}", key, SERIES_A_RUN, RETENTION):
                raise InputError(f"This run may set {SERIES_A_RUN} recurring tasks at most.")
        if series_needs_approval(run.grant):
            return self._hold(clone, key, series)

        def create() -> str:
            self._recurring.create(series)
            return f"Set, as series {key}. It first runs on {series.first}, and keeps that local hour."

        return attempt.once(key, REPEAT, reason("repeat.scheduled", title=title, first=series.first, rule=rule), create)

    def _hold(self, clone: Clone, key: str, series: Series) -> str:
        translate, title = clone.attempt.settings.translate, series.title
        shown = translate(
            "repeat.shown", title=title, first=series.first, rule=series.rule, description=series.description
        )
        action = HeldAction(
            key=key,
            kind=REPEAT,
            summary=translate("repeat.summary", title=one_line(title)),
            shown=shown.strip(),
            payload=series.model_dump(mode="json"),
        )
        summary = reason("repeat.held", title=title)
        return clone.attempt.once(key, REPEAT, summary, lambda: self._sender.hold(clone.attempt, action))
