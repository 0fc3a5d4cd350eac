"""Find a mailbox's servers, try them, and put them into the settings."""

from dataclasses import dataclass, replace
from functools import partial

from agent.admin import terminal
from agent.admin.doctor.findings import Findings
from agent.admin.mail.checks import check_imap, check_senders, check_smtp
from agent.admin.mail.discovery import Provider, find_servers
from agent.admin.settings_files import SettingsDraft
from agent.channels.mail.addresses import same_mailbox
from agent.channels.mail.domains import Dns
from agent.core.errors import InputError


@dataclass(frozen=True)
class MailboxFlags:
    address: str = ""
    username: str = ""
    password: str = ""
    imap_url: str = ""
    smtp_url: str = ""
    authserv_ids: tuple[str, ...] = ()
    ca_file: str = ""


def connect_mailbox(draft: SettingsDraft, flags: MailboxFlags) -> None:
    draft.ask_for_owner_address()
    owners, dns = draft.settings().owner.emails, Dns(draft.settings().mail.nameservers)
    address = terminal.required(flags.address, "The address of Morrow's own mailbox", "the mailbox's address")
    (address, *_) = draft.checked("owner", "emails", address, "The mailbox")
    if any(same_mailbox(address, owner) for owner in owners):
        raise InputError(f"{address} is your own address. Morrow would take over your inbox: give it one of its own.")
    provider = choose_servers(address, flags, dns)
    given = {"username": flags.username, "ca_file": flags.ca_file, "authserv_ids": list(flags.authserv_ids)}
    draft.put("mailbox", value=provider.section(address) | {key: value for key, value in given.items() if value})
    draft.settings()  # a wrong URL is named before the password is asked for
    if provider.password_help and not flags.password:
        terminal.show(provider.password_help)
    draft.put_secret("mailbox", "password", value=terminal.password(flags.password, f"Password for {address}"))
    servers = draft.settings().mailbox
    assert servers
    _show(check_imap(servers), stop_at_fault=True)
    _show(check_smtp(servers), stop_at_fault=True)
    _show(check_senders(servers, owners, dns), stop_at_fault=False)


def choose_servers(address: str, flags: MailboxFlags, dns: Dns) -> Provider:
    if flags.imap_url and flags.smtp_url:
        return Provider("", flags.imap_url, flags.smtp_url)
    found = find_servers(address, dns)
    if found.name and not flags.imap_url:
        return replace(found, smtp_url=flags.smtp_url or found.smtp_url)
    imap_url, smtp_url = flags.imap_url or found.imap_url, flags.smtp_url or found.smtp_url
    if not terminal.has_terminal():  # no password goes to a guess that nobody has seen
        raise InputError(f"If these are the servers, add: --imap-url {imap_url} --smtp-url {smtp_url}")
    confirm = partial(terminal.required, "", what="")
    return Provider("", confirm("IMAP server", default=imap_url), confirm("SMTP server", default=smtp_url))


def _show(findings: Findings, *, stop_at_fault: bool) -> None:
    for finding in findings:
        text = f"{finding.detail} {finding.fix}".strip()
        if stop_at_fault and finding.level == "fault":
            raise InputError(f"{text} The mailbox was not connected.")
        terminal.show(text.replace("run this again", "run `morrow doctor`"))
