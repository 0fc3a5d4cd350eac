"""The inbox sense: open a run for every new mail. Who wrote it decides what the run may do."""

from datetime import timedelta

from agent.channels.mail.filter import Verdict, judge
from agent.channels.mail.notice_link import hinted_event
from agent.channels.mail.parse import Mail, parse_headers, parse_mail
from agent.channels.mail.words import codes_named, read_control
from agent.core.errors import InputError, Outage
from agent.core.grant import OUTSIDER, OWNER
from agent.core.log import describe, log, log_and_continue
from agent.core.mailbox import ACTING, HANDLED, RawMail, Thread
from agent.core.run import Run, stable_key
from agent.messaging.threads import THE_OWNER, History, Turn, add_turn
from agent.pipeline.batches import process_each
from agent.pipeline.calendar_sense import open_due
from agent.runs.interrupts import AlreadySettled, Ended
from agent.runs.reread import finished_earlier, lost_track
from agent.runs.sending import within_daily_cap
from agent.text.strings import code_block, escape_markdown, one_line, shorten
from agent.wiring import Services

FETCHES_A_TICK = 50  # inside Gmail's quota
PASSED_ON_A_DAY = 20  # as mails of their own; more go in the digest, so that nobody can use up the day's mail
_LISTED = 5000
_CLEARED = "inbox:cleared"
# Well inside the ledger's retention, so mail that loses its label is not answered again.
_OVERLAP = timedelta(days=7)


def sense_inbox(services: Services) -> None:
    now = services.clock()
    waiting = unopened_mail(services)
    process_each(waiting[:FETCHES_A_TICK], lambda message_id: _open(services, message_id), "opening a mail")
    if len(waiting) <= FETCHES_A_TICK:
        services.flags.set(_CLEARED, now.isoformat())


def unopened_mail(services: Services) -> list[str]:
    """Oldest first, and the owner's first of all. Being unread has no part in it: the owner may have looked."""
    since = services.state.installed(services.clock())
    if cleared := services.flags.value_as_time(_CLEARED):
        since = max(since, cleared - _OVERLAP)
    query = f"after:{int(since.timestamp()) - 1} -label:{HANDLED}"
    waiting = _unknown(services, query)
    if len(waiting) > FETCHES_A_TICK:
        owners = [
            each for owner in services.settings.owner.emails for each in _unknown(services, f"{query} from:{owner}")
        ]
        waiting = list(dict.fromkeys(owners + waiting))
    return waiting


def _unknown(services: Services, query: str) -> list[str]:
    message_ids = services.mailbox.search(query, _LISTED, inbox=True)[::-1]
    run_ids = services.ledger.unknown([f"mail:{each}" for each in message_ids])
    return [run_id.removeprefix("mail:") for run_id in run_ids]


def read_and_judge(services: Services, raw: RawMail) -> tuple[Mail, Verdict, str]:
    """The mail, whose it is, and why its body cannot be read if it cannot."""
    try:
        mail, fault = parse_mail(raw.content), ""
    except InputError as error:
        mail, fault = parse_headers(raw.content), str(error)
    return mail, judge(mail, raw.labels, services.own_address(), services.settings), fault


def _open(services: Services, message_id: str) -> None:
    run_id, now = f"mail:{message_id}", services.clock()
    run = Run(
        id=run_id,
        root=run_id,
        keys=run_id,
        title="(unreadable mail)",
        trigger="mail",
        lane="task",
        grant=OUTSIDER,
        due=now,
        opened=now,
        outside_title=True,
        message_id=message_id,
    )
    try:
        raw = services.mailbox.fetch(message_id)
        if raw is None:
            return
        mail, verdict, fault = read_and_judge(services, raw)
        run = _described(run, raw, mail, verdict, services.histories.get(raw.thread_id))
        _refuse_repeats(services, run, raw)
        if fault:
            raise Ended("refused", f"The mail could not be read: {fault}", quiet=not run.for_owner)
        run = (
            _from_owner(services, run, raw, mail) if run.for_owner else _from_others(services, run, raw, mail, verdict)
        )
    except Ended as ended:
        run = run.but(**ended.changes(now))
    except Outage:
        raise
    except Exception as error:
        log.warning("a mail could not be read", run=run_id, error=describe(error))
        run = run.but(**Ended("failed", f"The mail could not be read: {describe(error)}").changes(now))
    services.ledger.open(run)


def _described(run: Run, raw: RawMail, mail: Mail, verdict: Verdict, history: History | None) -> Run:
    thread = Thread(
        id=raw.thread_id,
        sender=mail.sender,
        subject=mail.subject,
        reply_to=mail.message_id,
        references=mail.references[-10:],
    )
    run = run.but(title=one_line(mail.subject) or "(no subject)", due=min(raw.received, run.opened))
    if verdict.kind != "owner":
        return run.but(thread=thread if verdict.kind == "outsider" and mail.sender else None)
    # A reply's subject may be anyone's, unless Morrow has seen its thread begin.
    outside_thread = history.exposed if history else bool(mail.references)
    outside = mail.forwarded or bool(mail.attachments) or outside_thread
    return run.but(
        thread=thread,
        lane="mail",
        for_owner=True,
        grant=OWNER.after_outside_text() if outside or mail.inline_quotes else OWNER,
        outside_title=outside,
    )


def _refuse_repeats(services: Services, run: Run, raw: RawMail) -> None:
    if HANDLED in raw.labels:
        raise AlreadySettled("done", finished_earlier(services.settings), quiet=True)
    if raw.received < services.state.installed(run.opened).replace(microsecond=0):
        raise AlreadySettled("skipped", "It arrived before Morrow was installed.", quiet=True)
    if ACTING in raw.labels:
        raise lost_track(services.settings)


def _from_owner(services: Services, run: Run, raw: RawMail, mail: Mail) -> Run:
    if control := read_control(mail):
        return run.but(lane="control", title=f"{control.word} {control.code}".strip(), outside_title=False)
    history = services.histories.get(raw.thread_id)
    named = {*codes_named(mail), history.approval if history else ""}
    for approval in services.approvals.held():
        if approval.key in named:
            services.approvals.withdraw(approval.key, by=run.root)
    _note_turn(services, raw, THE_OWNER, mail.new_text, run.grant.exposed)
    return run


def _from_others(services: Services, run: Run, raw: RawMail, mail: Mail, verdict: Verdict) -> Run:
    settings, history = services.settings, services.histories.get(raw.thread_id)
    if verdict.kind == "unproven":
        _explain_once(services, mail, verdict)
        raise Ended("refused", f"It names the owner as its sender, but {verdict.reason}", quiet=True)
    if verdict.kind == "calendar":
        with log_and_continue("taking a calendar hint"):  # the calendar sense finds the event in any case
            _take_hint(services, mail)
        raise Ended("skipped", "A calendar notification is only a hint to re-read its event.", quiet=True)
    if history and _is_reply_to_morrow(history, mail, verdict, services):
        _pass_on(services, run, raw, mail)
        raise Ended("done", "Passed on to the owner.")
    if verdict.kind in ("own", "noise"):
        raise Ended("skipped", f"Not read: {verdict.reason or 'Morrow sent it'}.", quiet=True)
    today, cap = services.today(), settings.mail.outsider_daily_cap
    if not services.flags.admit(f"outsiders:{today}", run.id, cap):
        services.notices.tell(
            f"outsiders:{today}",
            settings.say(
                f"More than {cap} mails from other people came today. The rest stay in Morrow's inbox, unread by it.",
                f"今天来自他人的邮件超过 {cap} 封，其余的留在 Morrow 的收件箱中，未作处理。",
            ),
        )
        raise Ended("skipped", "Not read: today's cap on other people's mail is reached.", quiet=True)
    return run


def _is_reply_to_morrow(history: History, mail: Mail, verdict: Verdict, services: Services) -> bool:
    if verdict.kind in ("noise", "allowed"):  # a bounce is news, but the owner's own holiday notice would loop
        return history.wrote_outside and mail.sender not in services.settings.owner.emails
    return verdict.kind != "own"


def _pass_on(services: Services, run: Run, raw: RawMail, mail: Mail) -> None:
    say, key = services.settings.say, stable_key(run.id, "pass on")
    sender, subject = escape_markdown(mail.sender or "?"), escape_markdown(mail.subject)
    opening = say(f"{sender} answered in the thread “{subject}”:", f"{sender} 回复了“{subject}”：")
    body = f"{opening}\n\n{code_block(shorten(mail.new_text, 10_000))}"
    if services.flags.admit(f"passed on:{services.today()}", key, PASSED_ON_A_DAY) and within_daily_cap(services, key):
        services.notifier.send(key, say("Answer: ", "收到回复：") + run.title, body, exposed=True)
    else:
        services.notices.tell(key, body, exposed=True)
    _note_turn(services, raw, mail.sender, mail.new_text, exposed=True)


def _note_turn(services: Services, raw: RawMail, who: str, text: str, exposed: bool) -> None:
    turn = Turn(id=raw.id, who=who, at=raw.received, text=text, exposed=exposed)
    services.store.transact(lambda transaction: add_turn(services.histories, transaction, raw.thread_id, turn))


def _explain_once(services: Services, mail: Mail, verdict: Verdict) -> None:
    sender, reason = escape_markdown(mail.sender), escape_markdown(verdict.reason)
    text = services.settings.say(
        f"A mail that claims to be from {sender} was not obeyed: {reason}",
        f"一封自称来自 {sender} 的邮件未被执行：{reason}",
    )
    services.notices.tell(f"unproven:{mail.sender}", text, exposed=True, quiet_for=timedelta(days=7))


def _take_hint(services: Services, mail: Mail) -> None:
    hint = hinted_event(mail)
    if hint and hint[1].partition("@")[0].lower() == services.settings.google.calendar_id.partition("@")[0].lower():
        seen = services.clock()
        event = services.calendar.get(hint[0])
        if event and not event.recurs:
            open_due(services, [event], seen)
