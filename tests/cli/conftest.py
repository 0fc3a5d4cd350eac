import json
from dataclasses import dataclass

import pytest
import structlog
from typer.testing import CliRunner

from agent.core.errors import InputError, Outage, Rejected


@dataclass
class Said:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def bare():
    """The command as `main` runs it, on whatever MORROW_HOME names."""
    from agent.cli.main import app

    def invoke(*words, input=None):
        result = CliRunner().invoke(app, [str(word) for word in words], input=input)
        if isinstance(result.exception, InputError | Outage | Rejected):
            return Said(1, result.stdout, f"{result.stderr}{result.exception}")
        if result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        return Said(result.exit_code, result.stdout, result.stderr)

    logging = structlog.get_config()
    yield invoke
    structlog.configure(**logging)


@pytest.fixture
def morrow(world, bare, monkeypatch):
    """The command on the world's services, with its workers long gone quiet: a waiting command does the work itself."""
    monkeypatch.setattr("agent.cli.context.open_services", lambda: world.services)
    world.stopped.add("pulse")
    world.services.flags.clear("success:clones")
    return bare
