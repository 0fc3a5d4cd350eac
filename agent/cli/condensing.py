"""Read a file for `morrow tools read-file`. Only a long one needs the home, Redis or the model."""

import asyncio
import secrets
from datetime import timedelta
from functools import partial
from pathlib import Path

from agent.cli.ledger import with_ledger
from agent.clones.budget import RunAllowance
from agent.clones.condense import SHORT, Reading, exact_lines
from agent.core.errors import InputError
from agent.core.files import read_text
from agent.core.settings import Tier
from agent.models.messages import Request
from agent.models.metering import Reply
from agent.runs.interrupts import Ended, Waiting
from agent.wiring import Services

LARGEST_FILE = 50 * 2**20


def read(file: Path, question: str, lines: str) -> Reading:
    text = read_text(file, LARGEST_FILE)
    if lines:
        return exact_lines(text, lines)
    if len(text) <= SHORT:
        return Reading(text, len(text))
    with with_ledger() as services:
        return asyncio.run(services.condenser.condense(partial(_ask, services), text, question))


async def _ask(services: Services, tier: Tier, request: Request) -> Reply:
    """The budget counts a call under a lease, so this one takes its own."""
    provider = services.settings.models_for(tier)[0].provider
    if provider.lacks_key:  # this shell's lack, which must not hold off the workers
        raise InputError(
            f"{provider.key_setting} is not set, so a long file cannot be condensed. Read it with --lines."
        )
    name, leases = f"read-file:{secrets.token_hex(8)}", services.leases
    lease = services.store.transact(lambda transaction: leases.grant(transaction, name, holder=name))
    try:
        with leases.kept(lease, timedelta(seconds=services.settings.model.timeout_seconds)):
            async with services.models.session(RunAllowance(services.budget, lease, None)) as models:
                return await models.ask(tier, request)
    except (Ended, Waiting) as stop:
        raise InputError(f"The file was not condensed ({stop.reason.words('en')}). Read it with --lines.") from None
    finally:
        services.store.transact(lambda transaction: leases.give_back(transaction, lease))
