"""`morrow tools`: the loop's own plumbing, for scripts and skills."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from agent.agenda.sanitiser import MAX_DESCRIPTION, sanitise
from agent.agenda.task import read_task
from agent.channels.mail.filter import MailFilter, is_automatic
from agent.channels.mail.parse import MAX_BYTES, Mail, parse_headers, parse_mail
from agent.cli import context
from agent.cli.ledger import with_ledger
from agent.cli.output import show_json
from agent.core.errors import InputError
from agent.core.files import read_text
from agent.core.mailbox import RawMail
from agent.text.strings import one_line

app = typer.Typer()
group = typer.Typer(
    help="Plumbing for scripts and skills. JSON out; only read-file uses a model.", no_args_is_help=True
)
app.add_typer(group, name="tools")

MAILS_A_CALL = 200  # inside Gmail's quota
LARGEST_DESCRIPTION_FILE = 200_000  # bytes
_LISTED = 5000
_PREVIEW = 300


@group.command()
def event_loop_prep(
    limit: Annotated[int, typer.Option(min=1, max=MAILS_A_CALL, help="The most mails to fetch.")] = 50,
) -> None:
    """List unread and unhandled mail, with its metadata and the filter's verdict. Changes nothing."""
    with with_ledger() as services:
        # Before the first start all mail is backlog, and asking would fix the install time.
        unopened = services.inbox("mail").waiting() if services.state.read().installed else []
        waiting = list(dict.fromkeys(unopened + services.mailbox.unread(_LISTED)))
        mails = [
            _judged(raw, services.mail_filter) for each in waiting[:limit] if (raw := services.mailbox.fetch(each))
        ]
    show_json({"mail": mails, "more": len(waiting[limit:])}, services.settings.zone)


@group.command()
def gmail_mark_read(ids: Annotated[list[str], typer.Argument(help="The ids that event-loop-prep gives.")]) -> None:
    """Mark mail as read. Morrow still handles it: being read hides nothing."""
    if len(ids) > MAILS_A_CALL:
        raise InputError(f"One call marks {MAILS_A_CALL} mails at most.")
    mailbox = context.open_services().mailbox
    found = [each for each in dict.fromkeys(ids) if each.strip() and mailbox.fetch(each)]
    if found:
        mailbox.mark(found, "read")
    missing = [each for each in ids if each not in found]
    show_json({"marked_read": found, "missing": missing})
    raise typer.Exit(1 if missing else 0)


@group.command()
def calendar_get_event(
    event_id: Annotated[str, typer.Argument(help="The event's id.")],
    calendar: Annotated[str | None, typer.Option(help="Another calendar's id, in place of Morrow's.")] = None,
) -> None:
    """Print an event as Morrow reads it, with its description made clean and whether it may run."""
    services = context.open_services()
    event = (
        (services.other_calendar(calendar) if calendar else services.calendar).get(event_id)
        if event_id.strip()
        else None
    )
    if event is None:
        raise InputError(f"The calendar has no event {event_id[:100]!r}.")
    facts = vars(event) | {"properties": dict(event.properties)}
    try:
        facts |= vars(sanitise(event.description))
        if calendar or event.deleted or event.all_day:
            raise InputError("Only a timed event that is on Morrow's calendar runs.")
        read_task(event, services.settings)
        refusal = ""
    except InputError as error:
        refusal = str(error)
    show_json(facts | {"may_run": not refusal, "refusal": refusal}, services.settings.zone)


@group.command()
def sanitize_description(
    text: Annotated[str | None, typer.Argument(help="The description. Left out or -, standard input.")] = None,
    file: Annotated[Path | None, typer.Option(help="Read the description from this file.")] = None,
) -> None:
    """Make a description clean text, and say what was removed and whether it is suspicious. Needs no home."""
    if file and text is not None:
        raise InputError("Give the description or --file, not both.")
    if file:
        text = read_text(file, LARGEST_DESCRIPTION_FILE)
    elif text is None or text == "-":
        piped = sys.stdin.buffer.read(LARGEST_DESCRIPTION_FILE + 1)
        if len(piped) > LARGEST_DESCRIPTION_FILE:
            raise InputError(f"A description holds {MAX_DESCRIPTION:,} characters at most.")
        try:
            text = piped.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError("Standard input is not UTF-8 text.") from None
    show_json(vars(sanitise(text)))


@group.command()
def read_mail(files: Annotated[list[Path], typer.Argument(readable=False, help="Saved mail (.eml).")]) -> None:
    """Read saved mail as Morrow does: one JSON line a file. Needs no home.

    A line has `error` when the mail is broken or past a limit. Exits 1 if a file could not be opened.
    """
    unopened = False
    for file in files:
        content, fault = b"", {}
        try:
            with file.open("rb") as stream:
                content = stream.read(MAX_BYTES + 1)
            mail = parse_mail(content)
        except OSError as error:
            mail, fault, unopened = parse_headers(b""), {"error": f"It cannot be read: {error.strerror}"}, True
        except InputError as error:
            mail, fault = parse_headers(content), {"error": str(error)}
        show_json({"file": str(file)} | _metadata(mail) | {"text": mail.text, "new_text": mail.new_text} | fault)
    raise typer.Exit(1 if unopened else 0)


@group.command()
def read_file(
    file: Annotated[Path, typer.Argument(help="A UTF-8 text file.")],
    question: Annotated[str, typer.Option("--question", "-q", help="What you want to know from it.")] = "",
    lines: Annotated[str, typer.Option(help="Exactly these lines, as 10-40, with no model.")] = "",
) -> None:
    """Print a short file whole, and a long one condensed by the light model, within the budget."""
    from agent.cli.condensing import read  # the model's SDK is slow to import

    reading = read(file, question, lines)
    show_json({"file": str(file)} | vars(reading) | {"size_after": len(reading.text)})


def _metadata(mail: Mail) -> dict[str, object]:
    files = [{"name": each.name, "type": each.content_type, "size": len(each.content)} for each in mail.attachments]
    fields = {name: getattr(mail, name) for name in ("subject", "sender", "sender_name", "to", "message_id")}
    return fields | {"automatic": is_automatic(mail), "forwarded": mail.forwarded, "attachments": files}


def _judged(raw: RawMail, mail_filter: MailFilter) -> dict[str, object]:
    mail, verdict, fault = mail_filter.read(raw)
    return {
        "id": raw.id,
        "thread_id": raw.thread_id,
        "received": raw.received,
        "unread": "read" not in raw.marks,
        "handled": "handled" in raw.marks,
        **_metadata(mail),
        "preview": one_line(mail.new_text, _PREVIEW),
        "verdict": verdict.kind,
        "reason": verdict.doubt.words("en") if verdict.doubt else verdict.reason,
        **({"error": fault.words("en")} if fault else {}),
    }
