"""The SDK imports and builds much on its first call. This makes one that is answered in memory and goes nowhere."""

import httpx2
import openai


async def rehearse_a_call() -> None:
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json={}))
    async with openai.AsyncOpenAI(api_key="none", http_client=httpx2.AsyncClient(transport=transport)) as client:
        await client.chat.completions.with_raw_response.create(
            model="none", messages=[{"role": "user", "content": "-"}]
        )
