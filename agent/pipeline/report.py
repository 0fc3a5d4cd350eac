"""Bad news always reaches the owner: under the mail that it answers, or with the rest in one digest."""

from itertools import accumulate

from agent.core.outgoing import OutgoingMessage
from agent.core.run import Run, stable_key
from agent.core.settings import Settings
from agent.runs.sending import within_daily_cap, within_thread_cap
from agent.store.connection import Transaction
from agent.text.strings import escape_markdown, shorten
from agent.wiring import Services

_LONGEST_DIGEST = 150_000  # characters, inside what a mail may hold; the rest follows in the next
_QUIET_TICKS = 1.5  # news that comes together goes out together
_LONGEST_WAIT_TICKS = 10
_CHINESE = {"failed": "失败", "missed": "错过", "refused": "被拒绝", "skipped": "已跳过"}


def report(services: Services, run: Run) -> None:
    if run.quiet or run.trigger == "preview" or run.outcome in ("done", "cancelled"):
        return
    if run.outcome == "skipped" and run.trigger not in ("timer", "follow-up"):
        return
    key, text = stable_key(run.id, "outcome"), outcome_line(run, services.settings)
    if services.outgoing.get(key):
        return
    exposed = run.grant.exposed
    thread = run.thread if run.grant.origin == "owner" and run.outcome != "missed" else None
    if thread and within_thread_cap(services, run, thread) and within_daily_cap(services, key):
        services.notifier.send(key, thread.subject, text, thread, exposed)
    else:
        services.notices.tell(key, text, exposed=exposed or run.outside_title)


def outcome_line(run: Run, settings: Settings) -> str:
    title, why = escape_markdown(run.title), escape_markdown(run.error)
    when = f"{run.due.astimezone(settings.zone):%Y-%m-%d %H:%M}"
    return settings.say(
        f"“{title}” ({when}): {run.outcome}. {why}", f"“{title}”（{when}）：{_CHINESE.get(run.outcome or '')}。{why}"
    )


def send_digest(services: Services) -> None:
    now, settings = services.clock(), services.settings
    notices = services.notices.lines.open()
    if not notices:
        return
    more_may_come = now - notices[-1].created < _QUIET_TICKS * settings.tick
    if more_may_come and now - notices[0].created < _LONGEST_WAIT_TICKS * settings.tick:
        return
    sizes = accumulate(len(notice.text) + 2 for notice in notices)
    count = max(1, sum(size <= _LONGEST_DIGEST for size in sizes))
    notices = notices[:count]
    letter = OutgoingMessage(
        key=stable_key("digest", *((notice.key, notice.created) for notice in notices)),
        to=(settings.owner.emails[0],),
        subject=settings.say(f"Morrow: {count} thing{'s' * (count > 1)} to know", f"Morrow：有 {count} 件事需要你知道"),
        body=shorten(services.redact("\n\n".join(notice.text for notice in notices)), _LONGEST_DIGEST),
        created=now,
        exposed=any(notice.exposed for notice in notices),
    )

    def decide(transaction: Transaction) -> None:
        current = [services.notices.lines.get(notice.key, transaction) for notice in notices]
        if current == notices:
            services.outgoing.add(letter, transaction)
            for notice in notices:
                services.notices.lines.put(notice.model_copy(update={"is_open": False, "text": ""}), transaction)

    services.store.transact(decide)
