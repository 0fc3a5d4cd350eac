"""Which mail must wait for the owner's approval."""

from collections.abc import Collection

from agent.core.grant import Grant


def needs_approval(others: Collection[str], grant: Grant, trusted: Collection[str]) -> bool:
    """`others` are the recipients besides the owner. A run that has read outside text trusts none of them."""
    return any(grant.exposed or address not in trusted for address in others)
