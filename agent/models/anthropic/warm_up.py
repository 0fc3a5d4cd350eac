"""The SDK imports and builds much on its first call. This makes one that is answered in memory and goes nowhere."""

import anthropic
import httpx2

from agent.models.anthropic.wire import request_body
from agent.models.messages import Request, ToolSpec, UserMessage

_REPLY = {
    "id": "",
    "type": "message",
    "role": "assistant",
    "model": "",
    "content": [{"type": "text", "text": ""}, {"type": "tool_use", "id": "", "name": "", "input": {}}],
    "usage": {"input_tokens": 0, "output_tokens": 0},
}


async def rehearse_a_call() -> None:
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=_REPLY))
    request = Request(system="-", tools=[ToolSpec(name="none")], messages=[UserMessage(text="-")], max_tokens=1)
    http = httpx2.AsyncClient(transport=transport)
    async with anthropic.AsyncAnthropic(api_key="none", http_client=http, open_telemetry=False) as client:
        reply = await client.messages.create(**request_body("", "none", request))
    for block in reply.content:
        block.to_dict(mode="json")
