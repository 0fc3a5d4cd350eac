"""Read a run as ledger format 1 stored it, with `error` and `waiting` as sentences."""

import json

from agent.core.run import BUDGET_CAP, BUDGET_IN_FLIGHT, LOST_TRACK, WATCHING, Run
from agent.text.catalog import Reason, reason, verbatim

# The sentences that decisions depended on. They are fixed here, because the catalogue may be reworded.
_SENTENCES = {
    "It had begun to act when Redis lost its record, so it was not run again. Please check what was done.": reason(
        LOST_TRACK
    ),
    "它已开始执行，但 Redis 丢失了记录，因此没有重新运行。请检查已完成的部分。": reason(LOST_TRACK),
    "budget: other calls hold what is left": reason(BUDGET_IN_FLIGHT),
    **{f"budget: the {cap} cap is reached": reason(BUDGET_CAP, cap=cap) for cap in ("background", "day", "month")},
}


def upgrade_run(raw: str) -> Run | None:
    """None when it is not a run of format 1 either."""
    try:
        fields = dict(json.loads(raw))
        for old, new in (("error", "error_reason"), ("waiting", "wait_reason")):
            if sentence := fields.pop(old, ""):
                fields[new] = _reason_for(str(sentence))
        return Run.model_validate(fields)
    except (TypeError, ValueError):
        return None


def _reason_for(sentence: str) -> Reason:
    if sentence.startswith("watching: "):
        return reason(WATCHING, evidence=sentence.removeprefix("watching: "))
    return _SENTENCES.get(sentence) or verbatim(sentence)
