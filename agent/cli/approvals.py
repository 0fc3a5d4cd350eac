"""`morrow approvals`: what waits for the owner's approval."""

from typing import Annotated, Literal

import typer

from agent.admin.terminal import show
from agent.cli.ledger import is_running, with_ledger
from agent.cli.output import AsJson, show_json
from agent.core.channel import OutgoingMessage
from agent.messaging.held import Approval, NoteChange
from agent.runs.explain import local_time

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="approvals")

Code = Annotated[str, typer.Argument(help="The code that `morrow approvals` shows.")]


@group.callback(invoke_without_command=True)
def approvals(context: typer.Context, as_json: AsJson = False) -> None:
    """List what waits for your approval, word for word."""
    if context.invoked_subcommand is None:
        list_held(as_json)


@group.command("list")
def list_held(as_json: AsJson = False) -> None:
    """List what is held. `morrow approvals` alone does the same."""

    with with_ledger() as services:
        held = services.approvals.held()
    if as_json:
        facts = [{"code": each.key, "run": each.run_id, "expires": each.expires} | _action(each) for each in held]
        return show_json(facts, services.settings.zone)
    for each in held:
        show(
            f"{each.key}  expires {local_time(each.expires, services.settings.zone)}  from {each.run_id}",
            *_quoted(each),
            "",
        )
    show("`morrow approvals approve CODE` or `morrow approvals reject CODE` decides." if held else "Nothing is held.")


@group.command()
def approve(
    code: Code, always: Annotated[bool, typer.Option("--always", help="Allow a mail's addresses from now on.")] = False
) -> None:
    """Let a held action go ahead, once and exactly as shown."""
    _decide(code, "approved", always)


@group.command()
def reject(code: Code) -> None:
    """Drop a held action."""
    _decide(code, "rejected")


@group.command()
def allowed(as_json: AsJson = False) -> None:
    """List the addresses that mail goes to with no approval, unless its run has read outside text."""
    with with_ledger() as services:
        addresses, in_settings = sorted(services.approvals.allowed.all()), services.approvals.allowed.from_settings
    if as_json:
        facts = [{"address": each, "in_settings": each in in_settings} for each in addresses]
        return show_json(facts, services.settings.zone)
    show(*(each + "  (mail.trusted)" * (each in in_settings) for each in addresses))
    show("`morrow approvals disallow ADDRESS` takes one off." if addresses else "No address is always allowed.")


@group.command()
def disallow(address: Annotated[str, typer.Argument(help="One that `morrow approvals allowed` lists.")]) -> None:
    """Ask again before mail goes to an address."""
    with with_ledger() as services:
        was_allowed = services.approvals.allowed.remove(address)
    show(f"Mail to {address} needs approval{' again' if was_allowed else ': it was not on the list'}.")


def _decide(code: str, state: Literal["approved", "rejected"], always: bool = False) -> None:

    with with_ledger() as services:
        show(f"{state.capitalize()}: {services.approvals.decide(code, state, always=always).summary}")
        if state == "approved":
            when = "now" if is_running(services) else "when Morrow is running again"
            show(f"It is carried out {when}, unless its task has been deleted or changed.")


def _action(approval: Approval) -> dict[str, object]:

    action = approval.action
    if isinstance(action, OutgoingMessage):
        files = {"attachments": [each.model_dump() for each in action.attachments]} if action.attachments else {}
        return {"kind": "mail", "to": action.to, "subject": action.subject, "body": action.body, **files}
    if isinstance(action, NoteChange):
        return {"kind": "note", "path": action.path, "append": action.append, "body": action.text}
    return {"kind": action.kind, "summary": action.summary, "body": action.shown}


def _quoted(approval: Approval) -> list[str]:
    """Each line starts with a bar, so that a body cannot pose as the next approval."""
    action, text = approval.action, approval.shown
    if isinstance(action, NoteChange):
        text = f"{'Add to' if action.append else 'Write'}: {action.path}\n\n{text}"
    elif not isinstance(action, OutgoingMessage):
        text = f"{action.summary}\n\n{text}"
    return [f"  | {line}" for line in text.split("\n")]
