"""`morrow approvals`: what waits for the owner's approval."""

from typing import Annotated, Literal

import typer

from agent.admin.terminal import show
from agent.cli.connect import is_running, with_ledger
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
def approve(code: Code) -> None:
    """Let a held action go ahead, once and exactly as shown."""
    _decide(code, "approved")


@group.command()
def reject(code: Code) -> None:
    """Drop a held action."""
    _decide(code, "rejected")


def _decide(code: str, state: Literal["approved", "rejected"]) -> None:

    with with_ledger() as services:
        show(f"{state.capitalize()}: {services.approvals.decide(code, state).summary}")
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
