"""What the clones queue does with a run."""

import asyncio
import re
from datetime import timedelta

from agent.agenda.task import Task
from agent.clones.briefs import fetch_mail, judge_brief, outsider_brief, owner_mail_brief, task_brief
from agent.clones.clone import Brief, Tree
from agent.clones.conversation import Ending
from agent.clones.planner import plan
from agent.clones.tree import grow, start
from agent.core.run import stable_key
from agent.runs.attempt import Attempt
from agent.runs.execute import execute_run
from agent.runs.interrupts import Ended, Waiting
from agent.runs.sending import within_thread_cap
from agent.text.strings import escape_markdown, one_line
from agent.wiring import Services

_ALONE = r"(?= *(?:[^\w\s/-]|-(?!\w)|\n|$))"
# Not the "No" of "No way to tell", the "Yes" of "Yes and no" or the 是 of 是否.
_VERDICT = re.compile(
    rf"\W*(?:(yes(?![a-z/]| (?:and|or) no)|(?:true|是的?|成立){_ALONE})"
    rf"|((?-i:NO)(?![a-z/-]| way)|(?:no|false|否|不是|不成立){_ALONE}))",
    re.IGNORECASE,
)


def run_clone(services: Services, run_id: str) -> None:
    execute_run(services, run_id, lambda attempt: asyncio.run(_within_time(attempt)))


async def _within_time(attempt: Attempt) -> str:
    seconds = attempt.settings.clones.max_seconds
    try:
        async with asyncio.timeout(seconds) as limit, grow(attempt) as tree:
            ending = await _think(tree)
    except TimeoutError:
        if not limit.expired():
            raise
        raise Ended("failed", f"It reached the limit on time, {seconds:g} seconds (clones.max_seconds).") from None
    if not ending.done:
        raise Ended("failed", ending.text)
    return ending.text


async def _think(tree: Tree) -> Ending:
    attempt = tree.attempt
    if attempt.run.day:
        return await plan(tree, attempt.run.day)
    if attempt.task is None:
        return await start(tree, _mail_brief(attempt))
    if attempt.task.directives.only_if:
        await _judge(tree, attempt.task)
    return await start(tree, task_brief(attempt, attempt.task))


def _mail_brief(attempt: Attempt) -> Brief:
    services, run = attempt.services, attempt.run
    if not run.for_owner:
        return outsider_brief(attempt, fetch_mail(attempt))
    if run.thread and not run.started and not within_thread_cap(services, run, run.thread):
        next_hour = services.clock().replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
        raise Waiting("this thread has had its replies for the hour (mail.thread_hourly_cap)", next_hour)
    return owner_mail_brief(attempt, fetch_mail(attempt))


async def _judge(tree: Tree, task: Task) -> None:
    attempt, condition = tree.attempt, task.directives.only_if
    ending = await start(tree, judge_brief(attempt, task))
    verdict = _VERDICT.match(ending.text) if ending.done else None
    if verdict and verdict[1]:
        return
    evidence, say = one_line(ending.text, 300), attempt.settings.say
    if verdict:
        raise Ended("skipped", f"only if: {condition} — {evidence}")
    title, asked = escape_markdown(attempt.run.title), escape_markdown(condition)
    question = say(
        f"“{title}” was skipped because there is no way to judge “{asked}”. Does it hold? If so, take the line out "
        f"and drag the task forward. {escape_markdown(evidence)}",
        f"无法判断“{asked}”，因此跳过了“{title}”。条件成立吗？如成立，请删去该行并把任务拖到之后的时间。{escape_markdown(evidence)}",
    )
    attempt.services.notices.tell(stable_key(attempt.run.id, "unjudged"), question, exposed=attempt.run.grant.exposed)
    raise Ended("skipped", f"only if: {condition} — there is no way to judge it. {evidence}", quiet=True)
