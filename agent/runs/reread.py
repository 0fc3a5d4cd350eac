"""A trigger aims, the page decides: what the event, as it is now, means for a run."""

from datetime import datetime

from agent.agenda.markers import MARK, edition_of, own_stamp, roots_of
from agent.agenda.task import OutsidersEvent, Task, read_task
from agent.core.calendar import Event
from agent.core.errors import InputError
from agent.core.run import Run
from agent.core.settings import Settings
from agent.runs.interrupts import AlreadySettled, Ended
from agent.wiring import Services


def reread_task(services: Services, run: Run, event: Event | None) -> Task:
    """The task that the run stands for. Raises Ended when there is no longer one."""
    say = services.settings.say
    if event is None or event.deleted:
        raise Ended("cancelled", say("The event was deleted.", "日程已被删除。"))
    if event.all_day or event.start != run.due:
        raise Ended("cancelled", say("The event was moved.", "日程已被移动。"))
    _heed_the_calendar(services, run, event)
    if run.acted and edition_of(event) != run.edition:
        raise Ended("cancelled", say("The event was edited after the run had acted.", "日程在执行中被修改。"))
    try:
        return read_task(event, services.settings)
    except InputError as error:
        raise Ended(
            "refused", services.settings.translate(error.reason), quiet=isinstance(error, OutsidersEvent)
        ) from None


def following(run: Run, task: Task, now: datetime) -> dict[str, object]:
    """The changes that bring a run in line with its task."""
    edition = edition_of(task.event)
    resumed = run.started and edition == run.edition
    restarted = now if run.started and not resumed else run.restarted
    return {
        "title": task.title or task.directives.run or "(no title)",
        "edition": edition,
        "started": resumed,
        "restarted": restarted,
        "trigger": task.trigger,
        "lane": "command" if task.directives.run else "mail" if task.trigger == "ask" else "task",
        "grant": task.grant.after_outside_text() if resumed and run.grant.exposed else task.grant,
        "outside_title": task.grant.exposed,
        "for_owner": task.for_owner,
        "thread": task.thread,
        "late_at": run.late_at if run.retried else (restarted or run.due) + task.late,
    }


def too_late(run: Run, settings: Settings) -> Ended:
    why = f" ({run.waiting})" if run.waiting else ""
    return Ended("missed", settings.say(f"It could not start in time{why}.", f"未能按时开始{why}。"))


def lost_track(settings: Settings) -> Ended:
    return Ended(
        "failed",
        settings.say(
            "It had begun to act when Redis lost its record, so it was not run again. Please check what was done.",
            "它已开始执行，但 Redis 丢失了记录，因此没有重新运行。请检查已完成的部分。",
        ),
    )


def finished_earlier(settings: Settings) -> str:
    return settings.say("It ended before this ledger was made.", "它在此账本建立之前已结束。")


def _heed_the_calendar(services: Services, run: Run, event: Event) -> None:
    """After a wipe or a restore, the event may know more than the ledger."""
    stamp, settings = own_stamp(event), services.settings
    earlier = [] if run.id == run.root else [each for each in services.ledger.line(run.root) if each.outcome]
    is_news = stamp is not None and stamp.run not in [each.id for each in earlier]
    if stamp and is_news and (stamp.outcome != "refused" or stamp.edition == edition_of(event)):
        raise AlreadySettled(stamp.outcome, finished_earlier(settings), quiet=True)
    if event.properties.get(MARK) in roots_of(event) and not any(each.acted for each in (run, *earlier)):
        raise lost_track(settings)
