import sys

import pytest
from typer.testing import CliRunner

from agent.cli.main import app
from agent.core.errors import InputError, Outage, Rejected


@pytest.fixture
def morrow():
    """Runs a command in this process. `said` is all that its user would read."""

    def run(*words, input=None):
        result = CliRunner().invoke(app, list(map(str, words)), input=input)
        if not isinstance(result.exception, InputError | Outage | Rejected | SystemExit | None):
            raise result.exception
        result.said = result.output + str(result.exception or "")
        print(result.said[:4000], file=sys.stderr)
        return result

    return run
