"""The browser channel through real workers and a real web server, with nothing set but a model and a token."""

import requests

from tests.support.stack import Stack
from tests.support.waiting import wait_for


def test_a_message_is_answered_with_no_tick(tmp_path):
    with Stack(tmp_path / "home", started=False, web={"token": "web-token"}, loop={"tick_seconds": 3600}) as stack:
        stack.sections |= {"owner": None, "google": None}
        stack.configure()
        stack.sandbox.claude.script = lambda request: "Four."
        stack.start()
        url, headers = f"{stack.web_url}/api/messages", {"Authorization": "Bearer web-token"}

        def get(path=""):
            return requests.get(url + path, headers=headers, timeout=30).json()

        for _ in range(2):
            assert requests.post(url, json={"text": "2+2?", "id": "a"}, headers=headers, timeout=30).status_code == 202
        wait_for(lambda: get("/activity") == [], "the answer")
        assert [(each["author"], each["text"]) for each in get()] == [("owner", "2+2?"), ("morrow", "Four.")]
