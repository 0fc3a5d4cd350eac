"""What each kind of root clone is told and given."""

from functools import partial

from agent.agenda.task import Task
from agent.channels.mail.parse import Mail, parse_mail
from agent.channels.mail.words import codes_named
from agent.clones.answering import answer_mail, answer_task
from agent.clones.clone import ROOT, Brief
from agent.clones.prompting import render
from agent.clones.toolsets.outsider import propose_reply, tell_owner
from agent.clones.toolsets.spawn import system_prompt
from agent.core.errors import InputError
from agent.core.log import log_and_continue
from agent.core.mailbox import HANDLED
from agent.runs.attempt import Attempt
from agent.runs.interrupts import AlreadySettled, Ended
from agent.runs.reread import finished_earlier
from agent.text.strings import shorten
from agent.wiring import Services

_LONGEST_MAIL = 30_000
_LONGEST_OUTSIDE_TEXT = 8000
_MEMORIES = 5


def task_brief(attempt: Attempt, task: Task) -> Brief:
    services, toolsets = attempt.services, _toolsets(attempt)

    def opening() -> str:
        try:
            skill = services.skills.read(task.directives.skill) if task.directives.skill else ""
        except InputError as error:
            raise Ended("refused", f"skill: {error}") from None
        context = _context(attempt, toolsets, f"{task.title}\n{task.body}")
        return render("task", services, task=task, skill=skill, page=_page(attempt), **context)

    system = partial(system_prompt, services, toolsets, child=False)
    return Brief(ROOT, task.directives.model, toolsets, system, opening, finish=answer_task)


def judge_brief(attempt: Attempt, task: Task) -> Brief:
    services = attempt.services
    return Brief(
        path="if",
        tier="light",
        toolsets=_toolsets(attempt),
        system=lambda: render("judge_system", services),
        opening=lambda: render("judge", services, task=task, page=_page(attempt)),
        is_judge=True,
    )


def owner_mail_brief(attempt: Attempt, mail: Mail) -> Brief:
    services, run, toolsets = attempt.services, attempt.run, _toolsets(attempt)

    def opening() -> str:
        history = services.histories.get(run.thread.id) if run.thread else None
        turns = history.before(run.message_id, run.due) if history else []
        quoted = "" if turns else shorten(mail.quoted, _LONGEST_OUTSIDE_TEXT)
        if quoted or any(turn.exposed for turn in turns):
            attempt.expose()
        codes = {*codes_named(mail), history.approval if history else ""}
        approvals = (services.approvals.table.get(code) for code in codes)
        cut = f"\n[Cut. read_mail with id {run.message_id} has the rest.]" if len(mail.new_text) > _LONGEST_MAIL else ""
        return render(
            "mail",
            services,
            mail=mail,
            text=mail.new_text[:_LONGEST_MAIL] + cut,
            message_id=run.message_id,
            attachments="\n".join(f"{number}. {each.name}" for number, each in enumerate(mail.attachments, 1)),
            turns=turns,
            quoted=quoted,
            withdrawn=any(each and each.decided_by == run.root for each in approvals),
            **_context(attempt, toolsets, f"{mail.subject}\n{mail.new_text}"),
        )

    system = partial(system_prompt, services, toolsets, child=False)
    return Brief(ROOT, "deep", toolsets, system, opening, finish=answer_mail)


def outsider_brief(attempt: Attempt, mail: Mail) -> Brief:
    services = attempt.services
    shown = f"From: {mail.sender}\nSubject: {mail.subject}\n\n{shorten(mail.text, _LONGEST_OUTSIDE_TEXT)}"
    return Brief(
        path=ROOT,
        tier="light",
        toolsets=frozenset(),
        system=lambda: render("outsider_system", services),
        opening=lambda: render("outsider", services, mail=shown),
        tools=(tell_owner, propose_reply) if attempt.run.thread else (tell_owner,),  # robots get no reply
    )


def fetch_mail(attempt: Attempt) -> Mail:
    run = attempt.run
    raw = attempt.services.mailbox.fetch(run.message_id)
    if raw is None:
        raise Ended("cancelled", "The mail was deleted.")
    if HANDLED in raw.labels and run.id == run.root:  # this ledger came from a backup
        raise AlreadySettled("done", finished_earlier(attempt.settings), quiet=True)
    return parse_mail(raw.content)


def memories_about(services: Services, query: str) -> list[str]:
    """Only those that cannot expose the run. A broken memory costs the run its memories, no more."""
    found = []
    with log_and_continue("recalling"):
        found = services.memory.search(query[:5000], _MEMORIES, exposed=False)
    return [f"{entry.text} ({entry.created:%Y-%m-%d}, id {entry.id})" for entry in found]


def _toolsets(attempt: Attempt) -> frozenset[str]:
    granted = attempt.run.grant.tools
    return frozenset(attempt.settings.clones.default_tools) if granted is None else granted


def _page(attempt: Attempt) -> str:
    if attempt.page:
        attempt.expose()
    return shorten(attempt.page, _LONGEST_OUTSIDE_TEXT)


def _context(attempt: Attempt, toolsets: frozenset[str], query: str) -> dict[str, object]:
    done = list(attempt.effects().values())
    if any(effect.exposed for effect in done):
        attempt.expose()
    return {"memories": memories_about(attempt.services, query) if "memory" in toolsets else [], "done": done}
