"""Questions about domain names: who may vouch for one, and what DNS says."""

from collections.abc import Sequence
from typing import Any

import dns.exception
import dns.resolver
from publicsuffixlist import PublicSuffixList

from agent.core.errors import Outage
from agent.core.settings.mail import split_nameserver
from agent.text.catalog import reason

LOOKUP_SECONDS = 5.0


def vouches_for(signer: str, domain: str) -> bool:
    """Whether `signer` is the domain, or a parent of it that has the same registrant. "co.uk" vouches for nobody."""
    if signer == domain or not domain.endswith(f".{signer}"):
        return signer == domain
    registered = PublicSuffixList().privatesuffix(domain)  # not kept: the list takes megabytes, and is seldom needed
    return bool(registered) and f".{signer}".endswith(f".{registered}")


class Dns:
    def __init__(self, nameservers: Sequence[str] = ()) -> None:
        self._nameservers = nameservers

    def lookup(self, name: str, kind: str) -> list[Any]:
        """No answer is an Outage, and must not pass for "there is no such record"."""
        from dns.nameserver import Do53Nameserver  # large, and most mail is proved without DNS

        try:
            resolver = dns.resolver.Resolver(configure=not self._nameservers)
            if self._nameservers:
                resolver.nameservers = [Do53Nameserver(*split_nameserver(each)) for each in self._nameservers]
            return list(resolver.resolve(name, kind, lifetime=LOOKUP_SECONDS, search=False))
        except (dns.exception.Timeout, dns.resolver.NoNameservers, dns.resolver.NoResolverConfiguration) as error:
            raise Outage("DNS", f"no answer ({type(error).__name__})", fix=reason("mailbox.fix_dns")) from None
        except dns.exception.DNSException:  # no such record, or a name that none can have
            return []
