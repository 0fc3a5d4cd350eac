"""The one gate between a model and the world. Every opening, reply, tool call and result passes through it.

It applies each tool's declarations with the rules in `agent.policy`, and nothing else exposes a run.
"""

import inspect
from dataclasses import replace

from agent.clones.clone import Clone
from agent.clones.conversation import Conversation
from agent.clones.held_calls import HeldCalls
from agent.clones.mcp.on_demand import unwrapped
from agent.clones.paging import first_page
from agent.clones.prompting import fence
from agent.clones.rare_tools import as_direct_call
from agent.clones.tool import Result, Tool, call_signature
from agent.clones.url_origins import UrlOrigins
from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import describe, log
from agent.core.secrets import Redactor
from agent.models.messages import HostedResult, Json, ModelMessage, Text, ToolCall, ToolResult, ToolResults, UserMessage
from agent.policy.approval import opening_needs_approval, server_call_needs_approval
from agent.policy.exposure import (
    addresses_in_arguments,
    error_exposes,
    hide_urls,
    result_exposes,
    spellings_of_urls,
    urls_in,
    was_shown,
    without_run_written,
)
from agent.runs.attempt import Attempt, acting_clone
from agent.runs.interrupts import Interrupt
from agent.store.leases import LeaseLost
from agent.text.strings import encodable

STOPS_THE_RUN = (Interrupt, Outage, LeaseLost)  # any other exception in a tool is an error for the model
_MADE_UP = "made-up urls"  # a checkpoint that all of a run's clones share


class Gate:
    def __init__(self, redact: Redactor, held_calls: HeldCalls, urls: UrlOrigins) -> None:
        self._urls = urls
        self._held_calls = held_calls
        self._redact = redact

    def admit_prompt(self, attempt: Attempt, text: str, *, outside_text: bool, owners_text: str = "") -> str:
        if outside_text:
            attempt.expose()
        self._urls.note_opening(attempt, owners_text if attempt.run.grant.exposed else text)
        return self._redact(text)

    def admit_reply(self, clone: Clone, reply: ModelMessage) -> None:
        """Add the model's reply to the conversation."""
        if any(isinstance(part, HostedResult) for part in reply.parts):
            clone.attempt.expose()
        clone.conversation.messages.append(reply)
        texts = [part.text for part in reply.parts if isinstance(part, Text)]
        written = [*texts, *(unwrapped(as_direct_call(call)).arguments for call in reply.calls)]
        _remember_made_up(clone, written)
        clone.attempt.with_retries(lambda: self._urls.note_written(clone.run, written))
        if urls := urls_in(written):
            clone.attempt.shown_urls |= urls & urls_in(shown_in(clone.conversation))

    async def call(self, clone: Clone, tool: Tool | None, call: ToolCall, *, approved: bool = False) -> ToolResult:
        """Whatever the model got wrong comes back to it as an error."""
        try:
            if tool and tool.stands_for:
                tool, call = await tool.stands_for(call)
            if earlier := clone.conversation.approved.get(call_signature(call.name, call.arguments)):
                return earlier.model_copy(update={"call_id": call.id})  # an approval is for one call
            if tool is None:
                names = ", ".join(spec.name for spec in clone.conversation.tools if not spec.hosted)
                raise InputError(f"You have no such tool. Yours are: {names}.")
            arguments = tool.parse(call.arguments) if approved else _checked_arguments(clone, tool, call)
            if not approved and self._needs_approval(clone, tool, arguments):
                acting_clone.set(clone.role.path)
                return self._admit_result(clone, call, Result(self._held_calls.hold(clone, call)))
        except InputError as error:
            return self._admit_result(clone, call, Result(str(error), is_error=True))
        if approved and tool.opens and not tool.read_only:  # the task that it sets may then open the page
            self._urls.note_given(clone.run, list(tool.opens(arguments)))
        clone.call_id = call.id
        acting_clone.set(clone.role.path)
        clone.attempt.show_tool(call.name)
        result = await _run(clone, tool, arguments)
        clone.attempt.show_tool("")
        if result_exposes(tool.reads, result.outside_text):
            clone.attempt.expose_to_inbox() if tool.reads == "inbox" else clone.attempt.expose()
            if tool.reads in ("outside", "inbox") and result.text and not result.is_error:
                result = replace(result, text=fence(result.text))
        elif _is_owners_text(tool, result):
            self._urls.note_given(clone.run, spellings_of_urls(result.text) - spellings_of_urls(call.arguments))
        if result.summary_of is not None:
            _remember_made_up(clone, result.text, also_shown=result.summary_of)
        return self._admit_result(clone, call, result)

    def _needs_approval(self, clone: Clone, tool: Tool, arguments: Json) -> bool:
        grant = clone.run.grant
        if tool.needs_approval or (tool.from_server and server_call_needs_approval(grant, read_only=tool.read_only)):
            return True
        urls = (
            addresses_in_arguments(arguments) if tool.from_server else set(tool.opens(arguments) if tool.opens else ())
        )
        others = self._urls.not_given(clone.run, urls) if grant.exposed else []
        from_inbox = self._urls.came_from_inbox(others)
        return opening_needs_approval(grant, given_by_owner=not others, came_from_inbox=from_inbox)

    def _admit_result(self, clone: Clone, call: ToolCall, result: Result) -> ToolResult:
        text = self._redact(result.text.strip() or ("" if result.images else "(nothing)"))
        if made_up := _made_up(clone):  # or a child's summary or an error would show the run its own invention
            text = hide_urls(text, made_up)
        if result.written_by_run:
            clone.conversation.written_by_run.add(call.id)
        text = first_page(clone.attempt, encodable(text), written_by_run=result.written_by_run)
        return ToolResult(call_id=call.id, text=text, images=result.images, is_error=result.is_error)


def _checked_arguments(clone: Clone, tool: Tool, call: ToolCall) -> Json:
    only_shown = "This run has read outside text, so it may use only URLs that it was shown, word for word."
    if call.unreadable:
        raise InputError("The arguments were not a valid JSON object, so the tool was not called.")
    # Any tool might open a URL later, through a child, a timer or a note that is read back.
    if not tool.speaks and _not_shown(clone, call.arguments):
        raise InputError(only_shown)
    arguments = tool.parse(call.arguments)
    if (
        tool.opens
        and clone.run.grant.exposed
        and not all(was_shown(u, shown_in(clone.conversation)) for u in tool.opens(arguments))
    ):
        raise InputError(only_shown)
    return arguments


async def _run(clone: Clone, tool: Tool, arguments: Json) -> Result:
    try:
        returned = tool.function(clone, **arguments)
        result = await returned if inspect.isawaitable(returned) else returned
    except STOPS_THE_RUN:
        raise
    except (InputError, Rejected) as error:
        return Result(str(error) or "Refused.", is_error=True, outside_text=error_exposes(tool.reads))
    except Exception as error:
        log.warning("a tool failed", run=clone.run.id, error=describe(error))
        return Result(f"The tool failed: {describe(error)}", is_error=True, outside_text=error_exposes(tool.reads))
    return Result(result) if isinstance(result, str) else result


def _is_owners_text(tool: Tool, result: Result) -> bool:
    """A skill, a note or a memory that its tool vouches for."""
    is_vouched_for = tool.reads in ("own", "mixed") and result.outside_text is False
    return is_vouched_for and not (result.is_error or result.written_by_run or result.summary_of)


def shown_in(conversation: Conversation) -> list[object]:
    """All of the conversation that no run or its code wrote."""
    shown: list[object] = [conversation.system]  # the owner's rules may name a page
    shown += [part.content for part in conversation.model_parts() if isinstance(part, HostedResult)]
    for message in conversation.messages:
        if isinstance(message, UserMessage):
            shown.append(without_run_written(message.text))
        elif isinstance(message, ToolResults):
            shown += [each.text for each in message.results if each.call_id not in conversation.written_by_run]
    return shown


def _not_shown(clone: Clone, value: object) -> set[str]:
    urls = urls_in(value) if clone.run.grant.exposed else set()
    return urls - urls_in(shown_in(clone.conversation)) if urls else urls


def _remember_made_up(clone: Clone, written: object, also_shown: str = "") -> None:
    if urls := _not_shown(clone, written) - urls_in(also_shown):
        clone.attempt.save_checkpoint(_MADE_UP, "\n".join(sorted(urls | _made_up(clone))))


def _made_up(clone: Clone) -> set[str]:
    if not clone.run.grant.exposed:
        return set()
    return set((clone.attempt.with_retries(lambda: clone.attempt.checkpoint(_MADE_UP)) or "").split())
