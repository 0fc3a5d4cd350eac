"""Load before the fork what every child needs: they then share one copy, and a first task is as quick as any."""

import asyncio
import gc
from contextlib import suppress
from importlib import import_module

from billiard.util import get_pdeathsig

from agent.core.log import log_and_continue
from agent.core.settings import Settings

_CELERY = (
    *("celery.apps.beat", "celery.apps.worker", "celery.concurrency.prefork", "celery.worker.consumer"),
    *("celery.worker.components", "celery.worker.strategy", "kombu.transport.redis"),
    *("celery.backends.base", "celery.events.dispatcher", "celery.events.receiver", "billiard.sharedctypes"),
)
_SAMPLE_REPLY = {
    "id": "",
    "type": "message",
    "role": "assistant",
    "model": "",
    "content": [{"type": "text", "text": ""}, {"type": "tool_use", "id": "", "name": "", "input": {}}],
    "usage": {"input_tokens": 0, "output_tokens": 0},
}


def for_supervisor(settings: Settings) -> None:
    """In `morrow up`, before it forks beat and the workers."""
    gc.disable()
    for module in _CELERY:
        import_module(module)
    for_queues(settings, ["pipeline"])
    gc.freeze()
    gc.enable()


def for_queues(settings: Settings, queues: list[str]) -> None:
    from agent.wiring.warm_up import warm_up_clones, warm_up_pipeline  # beat and Flower need none of this

    with suppress(OSError):  # only Linux has it
        get_pdeathsig()  # each child asks to die with its parent, and loads a C parser to do so
    if "pipeline" in queues:
        import_module("agent.pipeline.tick")  # shim
        warm_up_pipeline(settings)
    if "clones" in queues:
        warm_up_clones(settings)
        with log_and_continue("warming the model's client"):  # shim
            from agent.clones.model import trusted_roots
            from agent.clones.prompting import compile_prompts

            trusted_roots()
            compile_prompts()
            asyncio.run(_rehearse_a_call())


async def _rehearse_a_call() -> None:
    """The SDK imports and builds much on its first call. This one is answered in memory and goes nowhere."""
    import anthropic
    import httpx2

    for module in ("httpcore2", "anyio._backends._asyncio"):
        import_module(module)
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=_SAMPLE_REPLY))
    async with anthropic.AsyncAnthropic(api_key="none", http_client=httpx2.AsyncClient(transport=transport)) as client:
        reply = await client.messages.create(
            model="none",
            max_tokens=1,
            system="-",
            messages=[{"role": "user", "content": [{"type": "text", "text": "-"}]}],
            tools=[{"name": "none", "input_schema": {"type": "object"}}],
            cache_control={"type": "ephemeral"},
        )
    for part in (reply.usage, *reply.content):
        part.to_dict(mode="json")
