"""Claude refuses a replayed thinking block if one byte before it has changed. See make_checkpoints.py."""

import asyncio
import json
from pathlib import Path

import httpx2
import pytest

from agent.clones.conversation import read_checkpoint
from agent.models.connect import connect_provider
from agent.models.messages import Request
from agent.models.provider import Unavailable

SAMPLE = json.loads((Path(__file__).parents[1] / "samples/checkpoints-8afc1f9.json").read_text())


@pytest.mark.parametrize("sample", SAMPLE, ids=["paused search", "image, error and message sent back"])
@pytest.mark.parametrize("saved_again", [False, True])
def test_an_old_checkpoint_gives_the_request_that_the_old_release_sent(new_world, monkeypatch, sample, saved_again):
    conversation, sent = read_checkpoint(sample["checkpoint"]), []
    if saved_again:
        conversation = read_checkpoint(conversation.model_dump_json())

    async def record(client, request, **options):
        sent.append(request.content.decode())
        raise httpx2.ConnectError("recorded")

    monkeypatch.setattr(httpx2.AsyncClient, "send", record)
    request = Request(
        system=conversation.system, tools=conversation.tools, messages=conversation.messages, max_tokens=16_000
    )
    with pytest.raises(Unavailable):
        asyncio.run(connect_provider(new_world.settings.models[0].provider).complete(conversation.model, request))
    assert sent == [sample["request"]]


@pytest.mark.parametrize("damaged", ["", "{", "[]", "7", '{"model": "m"}', '{"format": 3}'])
def test_a_damaged_checkpoint_starts_again(damaged):
    assert read_checkpoint(damaged) is None
