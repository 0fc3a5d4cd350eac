"""Which mail and which tool calls must wait for the owner's approval."""

from collections.abc import Collection

from agent.core.grant import Grant


def needs_approval(others: Collection[str], grant: Grant, trusted: Collection[str]) -> bool:
    """`others` are the recipients besides the owner. A run that has read outside text trusts none of them."""
    return any(grant.exposed or address not in trusted for address in others)


def opening_needs_approval(grant: Grant, *, given_by_owner: bool, came_from_inbox: bool) -> bool:
    """Opening a link in a mail can act: it may confirm or unsubscribe, and it shows that the mail was read."""
    return not given_by_owner and (grant.read_inbox or (grant.exposed and came_from_inbox))


def server_call_needs_approval(grant: Grant, *, read_only: bool) -> bool:
    return grant.read_inbox and not read_only


def series_needs_approval(grant: Grant) -> bool:
    """It goes on for good, so it is set at once only by a run that the owner began and that has read nothing else."""
    return grant.exposed or grant.origin != "owner" or grant.generation > 0


def trip_needs_approval(grant: Grant) -> bool:
    """Every other change of settings always does."""
    return series_needs_approval(grant)
