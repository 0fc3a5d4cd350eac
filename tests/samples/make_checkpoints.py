"""Write checkpoints-8afc1f9.json. Run it with pytest in a checkout of that commit, whose code it uses.

For each request that a clone makes, the sample holds the checkpoint that it was made from and the bytes that were sent.
"""

import base64
import json
import os
from pathlib import Path

import httpx2

from agent.sandbox import call, calls, steps
from agent.sandbox.script import Reply

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
PAGE = {"url": "https://example.org/tea", "title": "茶"}
CITATION = {"type": "web_search_result_location", "cited_text": "Tea", "encrypted_index": "i", **PAGE}
FOUND = {"type": "web_search_result", "encrypted_content": "x", **PAGE}
SEARCH = [
    {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "茶"}},
    {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [FOUND]},
    {"type": "text", "text": "Tea is dear.", "citations": [CITATION]},
]


def test_write_the_sample(world, monkeypatch):
    pairs, send = [], httpx2.AsyncClient.send

    def recording(client, request, **options):
        if saved := world.services.progress.checkpoint(world.run("Tea").id, "0"):
            pairs.append({"checkpoint": saved, "request": request.content.decode()})
        return send(client, request, **options)

    monkeypatch.setattr(httpx2.AsyncClient, "send", recording)
    photo = [("cup.png", base64.b64decode(PIXEL))]
    mail = world.gmail.deliver("A cup", sender="shop@example.net", at=world.later(days=-1), attachments=photo)
    world.claude.script = steps(
        Reply(SEARCH, "pause_turn"),
        calls(("read_mail", {"id": mail, "attachment": 1}), ("teleport", {"z": 1.5, "a": None})),
        call("recall", query="茶"),
        "I will check again tomorrow at 9:00.",
    )
    world.task("Tea", "tools: web, mail, memory")
    world.tick()
    assert len(pairs) == 4
    Path(os.environ["SAMPLE"]).write_text(json.dumps([pairs[0], pairs[-1]], indent=1, ensure_ascii=False))
