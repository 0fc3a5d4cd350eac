"""Act on the judge's answer to a task's `only if:`."""

import re

from agent.clones.conversation import Ending
from agent.core.run import stable_key
from agent.runs.attempt import Attempt
from agent.runs.interrupts import Ended
from agent.store.notices import Notices
from agent.text.catalog import reason
from agent.text.strings import escape_markdown, one_line

_ALONE = r"(?= *(?:[^\w\s/-]|-(?!\w)|\n|$))"
# Not the "No" of "No way to tell", the "Yes" of "Yes and no" or the 是 of 是否.
_VERDICT = re.compile(
    rf"\W*(?:(yes(?![a-z/]| (?:and|or) no)|(?:true|是的?|成立){_ALONE})"
    rf"|((?-i:NO)(?![a-z/-]| way)|(?:no|false|否|不是|不成立){_ALONE}))",
    re.IGNORECASE,
)


def skip_unless_yes(attempt: Attempt, condition: str, judgement: Ending, notices: Notices) -> None:
    """Raises Ended unless the answer is a plain yes. If it is not a plain no either, the owner is asked."""
    verdict = _VERDICT.match(judgement.text) if judgement.done else None
    if verdict and verdict[1]:
        return
    run, evidence = attempt.run, one_line(judgement.text, 300)
    if verdict:
        raise Ended("skipped", reason("clones.condition_false", condition=condition, evidence=evidence))
    question = attempt.settings.translate(
        "clones.ask_about_condition",
        title=escape_markdown(run.title),
        condition=escape_markdown(condition),
        evidence=escape_markdown(evidence),
    )
    notices.tell(stable_key(run.id, "unjudged"), question, exposed=run.grant.exposed)
    raise Ended("skipped", reason("clones.condition_unknown", condition=condition, evidence=evidence), quiet=True)
