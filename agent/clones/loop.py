"""The clone loop: ask the model, save its reply, run its tools, save each result, and again."""

from collections.abc import Callable, Mapping

from agent.clones.assignment import Assignment, FirstCall, SendBack
from agent.clones.clone import Clone, Role
from agent.clones.conversation import Conversation, Ending, read_checkpoint
from agent.clones.gate import Gate
from agent.clones.mcp.on_demand import find_tool
from agent.clones.rare_tools import as_direct_call, specs_to_send, with_use_tool
from agent.clones.shorten import shorten_results
from agent.clones.tool import Tool, call_signature
from agent.clones.toolbox import Toolbox
from agent.clones.trace import trace_of
from agent.core.run import Run
from agent.models.messages import ModelMessage, Request, ToolCall, ToolResult, ToolResults, UserMessage
from agent.models.provider import BadRequest, ContextTooSmall
from agent.models.session import ModelSession
from agent.runs.attempt import Attempt
from agent.runs.traces import Traces
from agent.text.catalog import reason, verbatim

_SAME_FAILURES = 3
_CALLS_A_TURN = 250


class CloneLoop:
    def __init__(
        self, toolbox: Toolbox, gate: Gate, traces: Traces, child_assignment: Callable[[Role, str], Assignment]
    ) -> None:
        self._toolbox = toolbox
        self._gate = gate
        self._traces = traces
        self._child_assignment = child_assignment

    async def run(self, attempt: Attempt, models: ModelSession, assignment: Assignment) -> Ending:
        """Start the clone, or resume it from its checkpoint."""
        role = assignment.role
        conversation = None if role.is_judge else read_checkpoint(attempt.checkpoint(role.path))
        if conversation and conversation.ending:
            return conversation.ending

        async def run_child(child: Role, query: str) -> Ending:
            return await self.run(attempt, models, self._child_assignment(child, query))

        async with self._toolbox.open(role, assignment.tools) as granted:
            tools = with_use_tool(granted)
            conversation = conversation or self._begin(attempt, models, assignment, tools)
            clone = Clone(role, attempt, conversation, models, run_child)
            try:
                if assignment.approved_call and not conversation.approved:
                    await self._make_approved_call(clone, tools, assignment.approved_call)
                while conversation.ending is None:
                    await self._step(clone, assignment, tools)
                    clone.save()
            finally:
                if not role.is_judge and attempt.run.trigger != "preview":  # a dry run writes nothing
                    self._traces.write(attempt.run, trace_of(role.path, conversation))
        return conversation.ending

    def _begin(
        self, attempt: Attempt, models: ModelSession, assignment: Assignment, tools: Mapping[str, Tool]
    ) -> Conversation:
        role, opening = assignment.role, assignment.opening()
        hosted = self._toolbox.hosted_tools(role, attempt.run, models)
        query = self._gate.admit_prompt(
            attempt, opening.query, outside_text=opening.outside_text, owners_text=opening.owners_text
        )
        return Conversation(
            model=attempt.settings.models_for(role.tier)[0].name,
            system=self._gate.admit_prompt(attempt, opening.system, outside_text=False, owners_text=opening.system),
            tools=specs_to_send(tools, hosted, opening.system),
            messages=[UserMessage(text=query)],
        )

    async def _make_approved_call(self, clone: Clone, tools: Mapping[str, Tool], first: FirstCall) -> None:
        """Code makes it, so that it is exactly what the owner saw."""
        conversation, opening, call = clone.conversation, clone.conversation.messages[0], first.call
        assert isinstance(opening, UserMessage)
        result = await self._gate.call(clone, find_tool(tools, call.name), call, approved=True)
        if result.is_error:
            first.report_error(result.text)
        conversation.approved[call_signature(call.name, call.arguments)] = result
        conversation.messages[0] = UserMessage(text=f"{opening.text}\n{'Error: ' * result.is_error}{result.text}")
        clone.save()

    async def _step(self, clone: Clone, assignment: Assignment, tools: Mapping[str, Tool]) -> None:
        last = clone.conversation.messages[-1]
        if not isinstance(last, ModelMessage) or last.stop == "paused":
            await self._ask(clone, assignment)
        elif last.stop == "tool_calls":
            await self._run_calls(clone, tools, [as_direct_call(call) for call in last.calls])
        elif last.stop == "finished":
            _finish(clone, assignment, last.answer)
        else:
            clone.fail(reason("clones.stopped_short", stop=last.stop_detail))

    async def _ask(self, clone: Clone, assignment: Assignment) -> None:
        conversation, limit = clone.conversation, clone.attempt.settings.clones.max_turns
        if conversation.turns >= limit:
            return clone.fail(reason("clones.turn_limit", limit=limit))
        clone.attempt.check_not_paused()
        request = Request(
            system=conversation.system,
            tools=conversation.tools,
            messages=conversation.messages,
            max_tokens=assignment.max_tokens,
        )
        try:
            reply = await clone.ask(clone.role.tier, request)
        except ContextTooSmall as error:
            if not shorten_results(conversation):
                clone.fail(reason("clones.context_too_small", cause=str(error)))
            return None
        except BadRequest as error:
            return clone.fail(verbatim(str(error)))
        if not clone.role.is_judge:
            clone.attempt.save(Run.mark_started)
        self._gate.admit_reply(clone, reply.message)
        conversation.model = reply.model
        conversation.turns += 1

    async def _run_calls(self, clone: Clone, tools: Mapping[str, Tool], calls: list[ToolCall]) -> None:
        conversation, results = clone.conversation, clone.conversation.results
        # Words go last, so that a message is sent only after what it promises has been done.
        in_order = sorted(calls, key=lambda call: call.name in tools and tools[call.name].speaks)
        for index, call in enumerate(in_order):
            if call.id in results:
                continue
            clone.attempt.check_not_stopped()
            if index < _CALLS_A_TURN:
                results[call.id] = await self._gate.call(clone, find_tool(tools, call.name), call)
            else:
                results[call.id] = ToolResult(call_id=call.id, text="Too many calls at once.", is_error=True)
            if results[call.id].is_error:
                _count_failure(clone, call, results[call.id].text)
            if conversation.ending:
                break
            clone.save()
        conversation.messages.append(
            ToolResults(results=tuple(results[each.id] for each in calls if each.id in results))
        )
        conversation.results = {}


def _finish(clone: Clone, assignment: Assignment, answer: str) -> None:
    try:
        if assignment.deliver:
            assignment.deliver(clone, answer)
    except SendBack as why:
        clone.conversation.messages.append(UserMessage(text=str(why)))
    else:
        clone.conversation.ending = Ending(done=True, text=answer)


def _count_failure(clone: Clone, call: ToolCall, error: str) -> None:
    failures, key = clone.conversation.failures, call_signature(call.name, call.arguments)
    failures[key] = failures.get(key, 0) + 1
    if failures[key] == _SAME_FAILURES:
        clone.fail(reason("clones.same_failure", tool=call.name, count=_SAME_FAILURES, error=error[:300]))
