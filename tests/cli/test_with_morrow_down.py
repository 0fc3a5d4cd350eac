import subprocess
import sys
from contextlib import ExitStack

import pytest

from agent.core.errors import Outage
from agent.runtime.private_redis import PrivateRedis, borrow_redis
from tests.support.waiting import wait_for

SDKS = {"anthropic", "googleapiclient", "mcp", "celery"}
PROBE = """
import atexit, sys
atexit.register(lambda: print("\\nimported", *{name.partition(".")[0] for name in sys.modules}))
from agent.cli.main import main
main()
"""


@pytest.fixture
def private(world, morrow):
    return world.configure(redis={"url": ""})


@pytest.mark.parametrize(("word", "said"), [("--help", "Usage"), ("status", "")])
def test_help_and_status_import_no_sdk(world, word, said):
    done = subprocess.run([sys.executable, "-c", PROBE, word], capture_output=True, text=True)
    output, _, imported = done.stdout.rpartition("\nimported")
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr and output.strip() and said in output
    assert "typer" in imported.split() and SDKS.isdisjoint(imported.split())


def test_commands_serve_the_private_ledger_themselves_and_leave_no_server(private, morrow):
    assert morrow("ask", "Hello").out == "Done.\n"
    assert [run["outcome"] for run in morrow("runs", "--json").json] == ["done"]
    with pytest.raises(Outage):
        private.services.ledger.exists()


def test_the_server_lasts_until_the_last_command_has_finished(private):
    with ExitStack() as second:
        with borrow_redis(private.settings):
            second.enter_context(borrow_redis(private.settings))
            private.services.flags.set("seen")
        assert private.services.flags.value("seen") == "yes"
    with pytest.raises(Outage):
        private.services.ledger.exists()


def test_morrow_starts_while_a_command_is_at_work_and_keeps_its_own_server(private):
    redis = PrivateRedis(private.settings)
    with ExitStack() as up:
        with borrow_redis(private.settings):
            private.services.flags.set("seen")
            up.enter_context(redis.claimed())
            server = up.enter_context(redis.spawn())
            up.callback(server.kill)
            wait_for(redis.is_ready, "Morrow's own Redis")
        assert server.poll() is None and private.services.flags.value("seen") == "yes"
