"""Try a mailbox's servers, and the sender rule on a real mail. These only read."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from agent.admin.doctor.findings import Checks, Finding, Findings, fault, ok, warning
from agent.channels.imap.connection import ImapConnection
from agent.channels.imap.folder import OpenFolder
from agent.channels.imap.folders import INBOX, special_folders
from agent.channels.imap.mailbox import NEARLY_FULL, share_used
from agent.channels.imap.server import Server
from agent.channels.imap.smtp import begin_mail, logged_in
from agent.channels.mail.addresses import same_mailbox
from agent.channels.mail.dmarc import check_dmarc, topmost_server
from agent.channels.mail.domains import Dns
from agent.channels.mail.filter import is_automatic
from agent.channels.mail.parse import parse_headers
from agent.channels.mail.sender import prove_sender
from agent.core.errors import Outage
from agent.core.settings.mail import MailServers

_MAILS_TRIED = 200


def mailbox_checks(servers: MailServers, owners: Sequence[str], dns: Dns) -> Checks:
    return {
        "inbox": partial(check_imap, servers),
        "sending": partial(check_smtp, servers),
        "sender check": partial(check_senders, servers, owners, dns),
    }


def check_imap(servers: MailServers) -> Findings:
    try:
        with _connect(servers) as connection:
            with connection.session() as client:
                OpenFolder(client, INBOX)
            used = share_used(connection)
    except Outage as error:
        yield _named(error)
        return
    if used < NEARLY_FULL:
        yield ok(f"Morrow reads the mail of {servers.address}.")
    else:
        state, level = ("full", fault) if used >= 1 else (f"{used:.0%} full", warning)
        yield level(f"The mailbox is {state}, so new mail may bounce.", "Delete old mail there, or raise its quota.")


def check_smtp(servers: MailServers) -> Findings:
    """Goes as far as naming the sender. No mail is sent."""
    server = Server.at(servers.smtp_url, servers)
    try:
        with logged_in(server) as smtp:
            begin_mail(smtp, server, servers.address, size=1)
    except Outage as error:
        yield _named(error)
    else:
        yield ok(f"{server.host} will send as {servers.address}.")


def check_senders(servers: MailServers, owners: Sequence[str], dns: Dns) -> Findings:
    """Judges the newest mail from each of the owner's addresses. A warning means that there is none yet."""
    try:
        for owner in owners:
            yield _check_sender(servers, owner, dns)
    except Outage as error:
        yield _named(error)


def _check_sender(servers: MailServers, owner: str, dns: Dns) -> Finding:
    with _connect(servers) as connection:
        content = _last_mail_from(connection, owner)
    if not content:
        return warning(f"No mail from {owner} to try it on.", f"Write to {servers.address}, then run this again.")
    mail = parse_headers(content)
    doubt = prove_sender(mail, content, servers.address, servers.authserv_ids, dns).doubt
    if doubt is None:
        return ok(f"The last mail from {owner} passed.")
    fix, server = doubt.words("en"), topmost_server(mail)
    # Only the owner can know this: in a forged mail, the name is the forger's choice.
    if check_dmarc(mail, servers.authserv_ids) and not check_dmarc(mail, [server]):
        fix = (
            f"{server} passed it. If that is Morrow's own mail server, and it writes its result on top of every mail, "
            f'set mailbox.authserv_ids = ["{server}"].'
        )
    return fault(f"The last mail from {owner} would not be obeyed.", fix)


def _last_mail_from(connection: ImapConnection, owner: str) -> bytes:
    found = []
    with connection.session() as client:
        for name in filter(None, (INBOX, special_folders(client).get("spam"))):
            folder = OpenFolder(client, name)
            newest = folder.summaries(folder.search([])[:_MAILS_TRIED])
            for summary in (each for each in list(newest) if same_mailbox(each.sender, owner)):
                content = folder.content(summary.uid) or b""
                if not is_automatic(parse_headers(content)):
                    found.append((summary.received, content))
                    break
    return max(found)[1] if found else b""


def _connect(servers: MailServers) -> "closing[ImapConnection]":
    return closing(ImapConnection(Server.at(servers.imap_url, servers)))


def _named(error: Outage) -> Finding:
    return fault(f"{error}.", error.fix.words("en") if error.fix else "Try again in a few minutes.")
