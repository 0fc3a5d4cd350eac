"""Which spellings of an address reach one mailbox. Elsewhere, "ann+x" and "a.nn" may be other people than "ann"."""

_IGNORES_DOTS = {"gmail.com"}
_IGNORES_TAGS = {
    *("gmail.com", "outlook.com", "hotmail.com", "live.com", "icloud.com", "me.com", "mac.com"),
    *("fastmail.com", "fastmail.fm", "proton.me", "protonmail.com", "pm.me"),
}
_ALIASES = {"googlemail.com": "gmail.com"}


def same_mailbox(one: str, other: str) -> bool:
    return bool(one) and _canonical(one) == _canonical(other)


def _canonical(address: str) -> tuple[str, str]:
    name, _, domain = address.rpartition("@")
    domain = _ALIASES.get(domain, domain)
    if domain in _IGNORES_TAGS:
        name = name.partition("+")[0]
    return name.replace(".", "") if domain in _IGNORES_DOTS else name, domain
