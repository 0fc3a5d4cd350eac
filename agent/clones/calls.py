"""Run a reply's tool calls. Whatever the model gets wrong comes back to it as an error."""

from __future__ import annotations

import base64
import inspect
import json
from typing import TYPE_CHECKING, Any

from agent.channels.mail.attachments import Image
from agent.clones.conversation import Json
from agent.clones.links import check_urls, without_made_up
from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import describe, log
from agent.core.run import stable_key
from agent.runs.interrupts import Interrupt
from agent.store.leases import LeaseLost

if TYPE_CHECKING:
    from agent.clones.clone import Clone

PAGE = 12_000  # characters of one result that the model sees at a time
_LONGEST_RESULT = 100 * PAGE
_SAME_FAILURES = 3
_CALLS_A_TURN = 250
_WORDS_FOR_PEOPLE = ("send_mail", "reply", "give_up")


async def answer_calls(clone: Clone, calls: list[Json]) -> None:
    conversation = clone.conversation
    # The event first, then the words.
    for index, call in enumerate(sorted(calls, key=lambda call: call["name"] in _WORDS_FOR_PEOPLE)):
        if call["id"] in conversation.results:
            continue
        content, failed = await _result(clone, call) if index < _CALLS_A_TURN else ("Too many calls at once.", True)
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": content}
        conversation.results[call["id"]] = result | {"is_error": True} if failed else result
        if failed:
            _count_failure(clone, call)
        if conversation.ending:
            break
        clone.save()
    conversation.add("user", [conversation.results[call["id"]] for call in calls if call["id"] in conversation.results])
    conversation.results = {}


def signature(call: Json) -> str:
    return stable_key(call["name"], json.dumps(call["input"], sort_keys=True))


async def _result(clone: Clone, call: Json) -> tuple[str | list[Json], bool]:
    clone.call_id = call["id"]
    try:
        result = await _run(clone, call)
    except (Interrupt, Outage, LeaseLost):
        raise
    except (InputError, Rejected) as error:
        return _paged(clone, str(error) or "Refused."), True
    except Exception as error:
        log.warning("a tool failed", run=clone.attempt.run.id, error=describe(error))
        return f"The tool failed: {describe(error)}", True
    if isinstance(result, Image):
        source = {"type": "base64", "media_type": result.media_type, "data": base64.b64encode(result.content).decode()}
        return [{"type": "image", "source": source}], False
    return _paged(clone, result.strip() or "(nothing)"), False


async def _run(clone: Clone, call: Json) -> Any:
    tool = clone.tools.get(call["name"])
    if tool is None or tool.call is None:
        raise InputError(f"You have no such tool. Yours are: {', '.join(sorted(clone.tools))}.")
    if call["name"] not in _WORDS_FOR_PEOPLE:
        check_urls(clone, call["input"])
    result = tool.call(clone, call["input"])
    return await result if inspect.isawaitable(result) else result


def _paged(clone: Clone, text: str) -> str:
    text = without_made_up(clone, clone.services.redact(text)).encode(errors="replace").decode()
    if len(text) <= PAGE + 500:
        return text
    name, attempt = stable_key(text)[:8], clone.attempt
    dropped = f"\n[The whole result has {len(text):,} characters; the rest was not kept.]"
    kept = text if len(text) <= _LONGEST_RESULT else text[: _LONGEST_RESULT - len(dropped)] + dropped
    attempt.with_retries(lambda: clone.services.progress.save_checkpoint(attempt.lease, f"result:{name}", kept))
    return page_of(kept, name, 1)


def page_of(text: str, name: str, page: int) -> str:
    pages = -(-len(text) // PAGE)
    if not 1 <= page <= pages:
        raise InputError(f"That result has pages 1 to {pages}.")
    note = f"[Cut: page {page} of {pages}. For the next, read_more(result={name!r}, page={page + 1}).]"
    return f"{text[(page - 1) * PAGE : page * PAGE]}\n{note if page < pages else '[Last page.]'}"


def _count_failure(clone: Clone, call: Json) -> None:
    failures, key = clone.conversation.failures, signature(call)
    failures[key] = failures.get(key, 0) + 1
    if failures[key] == _SAME_FAILURES:
        error = clone.conversation.results[call["id"]]["content"]
        clone.fail(f"It repeated the same failing call to {call['name']} {_SAME_FAILURES} times: {error[:300]}")
