"""Mail that a run sends: capped, held for approval when it must be, and otherwise handed to the outbox."""

from contextlib import suppress

from agent.agenda.markers import edition_of
from agent.core.errors import InputError, Outage, Rejected
from agent.core.mailbox import Thread
from agent.core.outgoing import OutgoingMessage
from agent.core.run import RETENTION, Run, stable_key
from agent.core.settings import Settings
from agent.runs.attempt import Attempt
from agent.text.strings import one_line
from agent.wiring import Services

MAILS_A_RUN = 10
MAILS_TO_THE_SAME_PEOPLE = 3
LONGEST_BODY = 100_000
REPLY, TO_OWNER = "reply", "mail to the owner"  # kinds of effect


def needs_approval(to: tuple[str, ...], run: Run, settings: Settings) -> bool:
    free = {*settings.owner.emails, *(() if run.grant.exposed else settings.mail.trusted)}
    return not set(to) <= free


def mail_key(run: Run, to: tuple[str, ...], subject: str, body: str) -> str:
    """From the content, so that a retried run that writes the same mail meets the same key."""
    return stable_key(run.keys, "mail", to, subject, body.strip())


def send(attempt: Attempt, key: str, to: tuple[str, ...], subject: str, body: str, thread: Thread | None) -> str:
    """Returns what to tell the clone."""
    services, run = attempt.services, attempt.run
    letter = OutgoingMessage(
        key=key,
        to=to,
        subject=one_line(services.redact(subject), 500),
        body=services.redact(body),
        created=services.clock(),
        thread=thread,
        run_id=run.id,
        task=f"{run.title}\n{attempt.task.body[:1000]}".strip() if attempt.task else "",
        event_id=run.event_id,
        edition=run.edition,
        exposed=run.grant.exposed,
    )
    held = needs_approval(to, run, attempt.settings)
    reaches_owner = not set(to).isdisjoint(attempt.settings.owner.emails)
    kind = "held mail" if held else "mail" if not reaches_owner else REPLY if thread else TO_OWNER

    def post() -> str:
        if held:
            services.approvals.hold(letter, run)
            services.enqueue("post", "")
            return "Held: the owner has been shown this mail, and it goes out if they approve. Do not send it again."
        services.outgoing.add(letter)
        return _deliver(services, letter)

    return attempt.once(key, kind, f"{kind}, to {', '.join(to)}: {letter.subject}", post)


def count_mail(attempt: Attempt, key: str, to: tuple[str, ...], body: str) -> None:
    """Raises InputError past a limit."""
    flags, keys = attempt.services.flags, attempt.run.keys
    if not body.strip() or len(body) > LONGEST_BODY:
        raise InputError(f"A mail's body holds between 1 and {LONGEST_BODY:,} characters.")
    if not flags.admit(f"mail:{keys}:{stable_key(to)}", key, MAILS_TO_THE_SAME_PEOPLE, RETENTION):
        raise InputError(f"Not sent: a run may mail the same people {MAILS_TO_THE_SAME_PEOPLE} times at most.")
    if not flags.admit(f"mail:{keys}", key, MAILS_A_RUN, RETENTION):
        raise InputError(f"Not sent: a run may send {MAILS_A_RUN} mails at most.")
    if not within_daily_cap(attempt.services, key):
        raise InputError(
            f"Not sent: today's cap of {attempt.settings.mail.daily_cap} mails is reached (mail.daily_cap)."
        )


def within_daily_cap(services: Services, key: str) -> bool:
    return services.flags.admit(f"mail:{services.today()}", key, services.settings.mail.daily_cap)


def within_thread_cap(services: Services, run: Run, thread: Thread) -> bool:
    """Two robots that answer each other stop here."""
    name = f"thread:{thread.id}:{services.clock():%Y%m%d%H}"
    return services.flags.admit(name, run.root, services.settings.mail.thread_hourly_cap)


def is_unchanged(services: Services, event_id: str, edition: str) -> bool:
    if not event_id:
        return True
    event = services.calendar.get(event_id)
    return event is not None and not event.deleted and edition_of(event) == edition


def _deliver(services: Services, letter: OutgoingMessage) -> str:
    outcome = None
    with suppress(Outage, Rejected):
        outcome = services.outbox.deliver(letter.key, lambda _: True)  # the event was re-read a moment ago
    if outcome is None or outcome.is_open:
        return "Queued: it goes out as soon as Gmail answers. Do not send it again."
    return "Sent." if outcome.state == "sent" else f"Not sent: {outcome.error}. The owner is being told."
