"""Morrow logs a bug and carries on, which is right in service. In a test, "nothing was sent" would then pass."""

import re
from contextlib import contextmanager
from unittest.mock import patch

from agent.core.errors import InputError, Rejected
from agent.core.log import log

_DESCRIBED = re.compile(r"(\w+) at \S+:\d+")  # how `describe` names an exception


def _names(kind):
    return {kind.__name__}.union(*map(_names, kind.__subclasses__()))


@contextmanager
def no_unexpected_errors(expected=()):
    """Fail if the block logs an exception that is neither bad input, a service's refusal, nor named in `expected`."""
    unexpected, warn = [], log.warning

    def record(event, **fields):
        described = _DESCRIBED.match(str(fields.get("error", "")))
        if described and described[1] not in {*expected, *_names(InputError), *_names(Rejected)}:
            unexpected.append(f"{event}: {fields['error']}")
        warn(event, **fields)

    with patch.dict(vars(log), warning=record):
        yield
    assert not unexpected, f"Morrow logged and swallowed: {unexpected}. If it is meant, add to world.expected_errors."
