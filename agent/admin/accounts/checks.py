"""Try each part of one of the owner's accounts. These only read."""

from collections.abc import Callable
from contextlib import closing

from agent.admin.doctor.findings import Findings, fault, ok, warning
from agent.core.errors import InputError, Outage, Rejected, SignedOut
from agent.core.settings import Settings
from agent.core.settings.accounts import Account, AccountPart
from agent.text.catalog import translate

_WORKS = {"caldav": "Its calendars answer.", "carddav": "Its contacts answer.", "ics": "Its calendar feed answers."}


def check_account(name: str, settings: Settings, try_part: Callable[[str, AccountPart], object]) -> Findings:
    account = settings.accounts[name]
    if not account.parts:
        yield warning("It names no server.", "Give it imap_url, caldav_url, carddav_url or ics_url.")
    for part in account.parts:
        try:
            if part == "imap":
                yield from _inbox(name, account, settings)
            elif part == "smtp":
                yield from _sending(name, account)
            else:
                try_part(name, part)
                yield ok(_WORKS[part])
        except SignedOut as error:
            yield fault(
                f"{error}.", translate("en", f"accounts.fix_{'ics' if part == 'ics' else 'password'}", name=name)
            )
        except (Outage, Rejected, InputError) as error:
            fix = f"Check accounts.{name}.{part}_url, and for a certificate of your own making accounts.{name}.ca_file."
            yield fault(f"{str(error).rstrip('.')}.", fix)


def _inbox(name: str, account: Account, settings: Settings) -> Findings:
    from agent.channels.imap.connection import ImapConnection
    from agent.channels.imap.folders import INBOX
    from agent.channels.imap.server import Server
    from agent.inboxes.session import Session

    connection = ImapConnection(Server.at(account.imap_url, account))
    with closing(connection), connection.session() as client:
        session = Session(client, name)
        count, roles = session.open(INBOX).count, session.roles
        can_move = client.has_capability("MOVE") or client.has_capability("UIDPLUS")
    drafts = roles.get("drafts", "a new folder, Drafts")
    archive = roles.get("all" if session.is_gmail else "archive", "a new folder, Archive")
    yield ok(f"Mails in the inbox: {count:,}. Drafts go to {drafts}, and archived mail to {archive}.")
    if session.is_gmail and "all" not in roles:
        yield warning("Gmail hides All Mail, so nothing can be sorted.", "Tick Show in IMAP under Settings, Labels.")
    elif not (can_move or session.is_gmail):
        yield warning("This server cannot move one mail without purging others, so Morrow archives nothing on it.")
    if not account.own_address:
        yield warning("Morrow does not know its address, so it can draft nothing.", f"Set accounts.{name}.address.")
    if "inbox" in settings.mcp:
        yield warning("The MCP server called inbox hides Morrow's own inbox tools.", "Give that server another name.")
    elif "inbox" not in settings.clones.default_tools:
        yield warning("Only a task with `tools: inbox` can read it.", 'Add "inbox" to clones.default_tools.')


def _sending(name: str, account: Account) -> Findings:
    """Goes as far as naming the sender. No mail is sent."""
    from agent.channels.imap.server import Server
    from agent.channels.imap.smtp import begin_mail, logged_in

    server = Server.at(account.smtp_url, account)
    with logged_in(server) as smtp:
        begin_mail(smtp, server, account.own_address, size=1)
    yield ok(f"{server.host} will send as {account.own_address}, each time that you approve.")
    if not account.imap_url:
        yield warning("Without its inbox, nothing is sent from it.", f"Set accounts.{name}.imap_url.")
