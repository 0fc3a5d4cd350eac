"""Find a mailbox's servers from its address."""

from contextlib import suppress
from dataclasses import dataclass

from agent.channels.mail.dmarc import FASTMAIL, GMAIL, ICLOUD
from agent.channels.mail.domains import Dns, vouches_for
from agent.core.errors import Outage


@dataclass(frozen=True)
class Provider:
    name: str
    imap_url: str
    smtp_url: str
    authserv_ids: tuple[str, ...] = ()  # empty where it is not known to write a result on every mail
    password_help: str = ""

    def section(self, address: str) -> dict[str, object]:
        """For [mailbox], without the password."""
        urls = {"imap_url": self.imap_url, "smtp_url": self.smtp_url}
        return {"address": address, **urls, "authserv_ids": list(self.authserv_ids)}


_CODE_HELP = "Turn on IMAP/SMTP in the mailbox's settings, and use the authorization code (授权码) that it gives you."
_GMAIL = Provider(
    "Gmail",
    "imaps://imap.gmail.com",
    "smtps://smtp.gmail.com",
    (GMAIL,),
    "Turn on 2-Step Verification, and make an app password at https://myaccount.google.com/apppasswords.",
)
_ICLOUD = Provider(
    "iCloud",
    "imaps://imap.mail.me.com",
    "smtp://smtp.mail.me.com:587",
    (ICLOUD,),
    "Make an app-specific password at https://account.apple.com, under Sign-In and Security.",
)
_FASTMAIL = Provider(
    "Fastmail",
    "imaps://imap.fastmail.com",
    "smtps://smtp.fastmail.com",
    (FASTMAIL,),
    "Make an app password in Fastmail's settings, under Privacy & Security.",
)
_QQ = Provider("QQ Mail", "imaps://imap.qq.com", "smtps://smtp.qq.com", (), _CODE_HELP)

# By the address's domain. None has been tried against the service itself.
PRESETS = {
    **dict.fromkeys(("gmail.com", "googlemail.com"), _GMAIL),
    **dict.fromkeys(("icloud.com", "me.com", "mac.com"), _ICLOUD),
    **dict.fromkeys(("fastmail.com", "fastmail.fm"), _FASTMAIL),
    **dict.fromkeys(("qq.com", "foxmail.com"), _QQ),
    **{
        domain: Provider("NetEase Mail", f"imaps://imap.{domain}", f"smtps://smtp.{domain}", (), _CODE_HELP)
        for domain in ("163.com", "126.com", "yeah.net")
    },
}
_BY_MX = {"google.com": _GMAIL, "googlemail.com": _GMAIL, ICLOUD: _ICLOUD, FASTMAIL: _FASTMAIL}
_SERVICES = {"imaps": "_imaps", "imap": "_imap", "smtps": "_submissions", "smtp": "_submission"}


def find_servers(address: str, dns: Dns | None = None) -> Provider:
    """A preset, else the provider that receives the domain's mail, else its SRV records, else the usual names.

    Only the last two have no `name`. Show those to the owner before a password is sent to them.
    """
    domain, dns = address.rpartition("@")[2].lower(), dns or Dns()
    if domain in PRESETS:
        return PRESETS[domain]
    imap_url = smtp_url = ""
    with suppress(Outage):  # with no DNS, the owner corrects the guess
        if exchanges := dns.lookup(domain, "MX"):
            host = _host(min(exchanges, key=lambda record: record.preference).exchange)
            if hosted := [provider for name, provider in _BY_MX.items() if host.endswith(f".{name}")]:
                return hosted[0]
        imap_url = _published(dns, domain, "imaps") or _published(dns, domain, "imap")
        smtp_url = _published(dns, domain, "smtps") or _published(dns, domain, "smtp")
    return Provider("", imap_url or f"imaps://imap.{domain}", smtp_url or f"smtps://smtp.{domain}")


def _published(dns: Dns, domain: str, scheme: str) -> str:
    """DNS can be forged, and a certificate proves only the name that it gave. So that must lie in the domain."""
    for record in sorted(dns.lookup(f"{_SERVICES[scheme]}._tcp.{domain}", "SRV"), key=lambda each: each.priority):
        if record.port and vouches_for(domain, _host(record.target)):
            return f"{scheme}://{_host(record.target)}:{record.port}"
    return ""


def _host(name: object) -> str:
    return str(name).lower().rstrip(".")
