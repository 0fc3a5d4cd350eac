"""What the tests of mail and clones say again and again."""

import re
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from agent.sandbox import steps
from tests.support.world import Crash

OWNER, FRIEND, STRANGER = "owner@example.com", "friend@example.org", "stranger@example.net"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def play(world, *replies, title="Job", description="notify: no"):
    """Run one task with these replies, and return its run."""
    world.claude.script = steps(*replies)
    world.task(title, description)
    world.tick()
    return world.run(title)


def last(world):
    return world.claude.requests[-1]


def sent_to(world, address):
    return [mail for mail in world.gmail.sent if address in mail.to]


def told(world):
    return "\n".join(mail.text for mail in sent_to(world, OWNER))


def question(world):
    """The latest mail that asks for an approval, and its code."""
    found = ((mail, re.search(r"^(?:approve|批准) (\w{6})$", mail.text, re.M)) for mail in world.gmail.sent)
    return [(mail, code[1]) for mail, code in found if code][-1]


def note(world, path, text):
    file = world.home / "vault" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


@contextmanager
def killed(world, owner, name, *, after=False, when=lambda *arguments: True):
    """The worker dies before or after a call. Morrow is then restarted, once its leases have run out."""
    real = getattr(owner, name)

    def die(*arguments, **named):
        if not when(*arguments):
            return real(*arguments, **named)
        if after:
            real(*arguments, **named)
        raise Crash

    with patch.object(owner, name, die), pytest.raises(Crash):
        yield
    world.restart()
    world.now += world.settings.lease
