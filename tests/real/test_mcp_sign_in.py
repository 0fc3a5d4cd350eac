"""A sign-in made from a terminal with no browser, used by real workers across a kill."""

import subprocess
import sys

import requests

from agent.sandbox import call, steps
from tests.support.oauth_mcp import oauth_mcp_server
from tests.support.redis_server import free_port
from tests.support.stack import Stack
from tests.support.waiting import wait_for


def sign_in_by_pasting(stack):
    command = [sys.executable, "-m", "agent", "mcp", "login", "crm", "--port", str(free_port())]
    with subprocess.Popen(
        command, env=stack.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as login:
        address = next(line.strip() for line in login.stdout if line.startswith("http"))
        ended_at = requests.get(address, allow_redirects=False, timeout=30).headers["Location"]
        said = login.communicate(f"{address}\n{ended_at}\n", timeout=60)[0]
    assert (login.returncode, "Paste the whole address" in said, "Signed in to crm" in said) == (0, True, True)


def test_a_pasted_sign_in_serves_a_hook_and_after_a_kill_is_refreshed_for_a_chat(tmp_path):
    with oauth_mcp_server() as crm:
        servers = {"crm": {"url": crm.url, "purpose": "customers"}}
        hooks = {"deal": {"token": "deal-token", "task": "Note the deal.", "tools": ["crm"]}}
        with Stack(tmp_path / "home", mcp=servers, hooks=hooks) as stack:
            stack.sandbox.claude.script = steps(call("call_server", tool="crm__add_note", arguments={"text": "Hi"}))
            sign_in_by_pasting(stack)
            url, token = f"{stack.web_url}/hooks/deal", {"Authorization": "Bearer deal-token"}
            assert requests.post(url, headers=token, timeout=30).status_code == 202
            wait_for(lambda: crm.notes and not stack.services.ledger.owed(), "the hook's run", 90)
            stack.kill()
            crm.access.clear()
            stack.start()
            stack.services.conversation.post("Note it again")
            wait_for(lambda: len(crm.notes) == 2, "the second note", 90)
    assert crm.refreshes == 1
