"""Everything that waits on Gmail: labels, approvals that were decided, the digest and the outbox."""

from agent.core.errors import InputError
from agent.core.log import log_and_continue
from agent.core.outgoing import OutgoingMessage
from agent.core.run import stable_key
from agent.messaging.approvals import Approval, NoteChange
from agent.pipeline.batches import process_each
from agent.pipeline.report import send_digest
from agent.pipeline.settle import settle_mail
from agent.runs.sending import is_unchanged, within_daily_cap
from agent.text.strings import escape_markdown
from agent.wiring import Services

_TICKS_BETWEEN_DIGESTS = 60  # once the day's cap on mail is reached


def post(services: Services) -> None:
    with log_and_continue("labelling mail"):
        settle_mail(services)
    with log_and_continue("following up approvals"):
        process_each(services.approvals.table.open(), lambda approval: _follow(services, approval), "an approval")
    with log_and_continue("the digest"):
        if _has_room_for_digest(services):
            send_digest(services)

    def still_wanted(letter: OutgoingMessage) -> bool:
        return is_unchanged(services, letter.event_id, letter.edition)

    process_each(services.outgoing.open(), lambda letter: services.outbox.deliver(letter.key, still_wanted), "a letter")


def has_post(services: Services) -> bool:
    return any(table.open_since() for table in (services.outgoing, services.notices.lines, services.approvals.table))


def _has_room_for_digest(services: Services) -> bool:
    """Past the cap digests slow down and never stop: they are how the owner hears of it."""
    notices = services.notices.lines.open()
    if not notices:
        return False
    key = stable_key("digest", notices[0].key, notices[0].created)
    period = services.clock().timestamp() // (_TICKS_BETWEEN_DIGESTS * services.settings.loop.tick_seconds)
    return within_daily_cap(services, key) or services.flags.admit(f"digests:{period}", key, 1)


def _follow(services: Services, approval: Approval) -> None:
    table, say = services.approvals.table, services.settings.say
    if approval.state == "approved":
        if isinstance(approval.action, OutgoingMessage):
            # The outbox re-reads its event.
            services.outgoing.add(approval.action.model_copy(update={"created": services.clock()}))
        else:
            _change_note(services, approval, approval.action)
        table.change(approval.key, state="carried out")
    elif services.clock() >= approval.expires:
        what = escape_markdown(approval.summary)
        text = say(f"Not approved in time, so it was dropped: {what}", f"未及时批准，已作废：{what}")
        services.notices.tell(f"expired:{approval.key}", text, exposed=True)
        table.change(approval.key, lambda each: each.state == "held", state="expired")


def _change_note(services: Services, approval: Approval, change: NoteChange) -> None:
    try:
        if not is_unchanged(services, approval.event_id, approval.edition):
            raise InputError("its task was deleted or changed first")
        # The owner has read these very words, so they are no longer outside text.
        if change.append:
            services.vault.append(change.path, change.text, key=change.key, exposed=False)
        else:
            services.vault.write(change.path, change.text, version=change.version, exposed=False)
    except InputError as error:
        path, why = escape_markdown(change.path), escape_markdown(str(error))
        text = services.settings.say(f"{path} was not changed: {why}", f"{path} 未修改：{why}")
        services.notices.tell(f"unchanged:{approval.key}", text)
