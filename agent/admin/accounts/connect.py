"""Find the servers of one of the owner's accounts, try them, and put them into the settings."""

import re
from dataclasses import dataclass
from itertools import count
from urllib.parse import urlsplit

from agent.admin import terminal
from agent.admin.accounts.checks import check_account
from agent.admin.mail.connect import MailboxFlags, choose_servers
from agent.admin.settings_files import SettingsDraft
from agent.channels.mail.addresses import same_mailbox
from agent.channels.mail.domains import Dns
from agent.core.errors import InputError
from agent.core.settings import Settings
from agent.core.settings.accounts import check_account_name
from agent.core.state import StateFile
from agent.wiring import Services


@dataclass(frozen=True)
class AccountFlags:
    address: str = ""
    name: str = ""
    username: str = ""
    password: str = ""
    imap_url: str = ""
    smtp_url: str = ""
    caldav_url: str = ""
    carddav_url: str = ""
    ics_url: str = ""
    ca_file: str = ""
    mail: bool = True
    send: bool = True


def connect_account(draft: SettingsDraft, flags: AccountFlags) -> str:
    """Returns its name. An account that is there already keeps whatever is not given again."""
    settings, address = draft.settings(), flags.address
    if not (flags.caldav_url or flags.carddav_url or flags.ics_url):
        address = terminal.required(address, "Your own mail address", "your mail address")
    if address:
        (address, *_) = draft.checked("owner", "emails", address, "The account")
    morrows = settings.mailbox.address if settings.mailbox else StateFile(settings.home).read().address
    if same_mailbox(address, morrows):
        raise InputError(f"{address} is Morrow's own mailbox. An account is one of yours.")
    name = _name(flags, address, settings)
    known = settings.accounts.get(name)
    values = {key: getattr(flags, key) for key in ("username", "imap_url", "caldav_url", "carddav_url", "ca_file")}
    values |= {"address": address, "smtp_url": flags.smtp_url}
    password_help = ""
    if address and flags.mail and not flags.imap_url and not (known and known.imap_url):
        mailbox = MailboxFlags(smtp_url=flags.smtp_url)
        provider = choose_servers(address, mailbox, Dns(settings.mail.nameservers))
        values |= {"imap_url": provider.imap_url, "smtp_url": provider.smtp_url}
        password_help = provider.password_help
    for key, value in values.items():
        if value:
            draft.put("accounts", name, key, value=value)
    if not flags.send:
        draft.put("accounts", name, "smtp_url", value=None)
    if flags.ics_url:
        draft.put_secret("accounts", name, "ics_url", value=flags.ics_url.strip())
    account = draft.settings().accounts[name]  # a wrong URL is named before the password is asked for
    if (
        flags.password
        or flags.username
        or any(values[key] for key in values if key.endswith("_url"))
        or not flags.ics_url
    ):
        if not account.login:
            draft.put("accounts", name, "username", value=terminal.required("", "Username", "--username"))
        if password_help and not flags.password:
            terminal.show(password_help)
        password = terminal.password(flags.password, f"Password for {account.login or name}")
        draft.put_secret("accounts", name, "password", value=password)
    _try(name, draft.settings())
    return name


def _name(flags: AccountFlags, address: str, settings: Settings) -> str:
    if flags.name:
        try:
            return check_account_name(flags.name.strip())
        except ValueError as error:
            raise InputError(f"--name: {error}.") from None
    if same := [name for name, each in settings.accounts.items() if same_mailbox(address, each.own_address)]:
        return same[0]
    try:
        host = address.rpartition("@")[2] or urlsplit(flags.caldav_url or flags.carddav_url).hostname or "calendar"
    except ValueError:  # the settings name what is wrong with it
        host = "calendar"
    labels = [label for label in host.split(".") if label not in ("dav", "caldav", "carddav", "www")]
    stem = re.sub(r"[^a-z]", "", next(iter(labels), ""))[:20] or "account"
    return next(
        name for number in count(1) if (name := f"{stem}{number if number > 1 else ''}") not in settings.accounts
    )


def _try(name: str, settings: Settings) -> None:
    for finding in check_account(name, settings, Services(settings).try_account):
        if finding.level == "fault":
            raise InputError(f"{finding.detail} The account was not connected.")
        terminal.show(f"{finding.detail} {finding.fix}".strip())
