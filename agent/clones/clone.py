"""The clone loop: ask, save the reply, run its tools, save each result, and again."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import ValidationError

from agent.clones.calls import answer_calls
from agent.clones.conversation import Conversation, Ending, Json, blocks_of
from agent.clones.links import note_made_up
from agent.clones.model import BadRequest, Model, Reply, text_of
from agent.clones.trace import write_trace
from agent.core.grant import Grant
from agent.core.settings import Tier
from agent.runs.attempt import Attempt

if TYPE_CHECKING:
    from agent.clones.tool import Tool

ROOT = "0"


class SendBack(Exception):
    """The clone's last words will not do, and it is told why."""


@dataclass(frozen=True)
class Brief:
    """Everything that makes one clone differ from another."""

    path: str  # "0" is the root, "0.2" its second child
    tier: Tier
    toolsets: frozenset[str]
    system: Callable[[], str]
    opening: Callable[[], str]
    tools: tuple[Tool, ...] = ()
    max_tokens: int = 16_000
    finish: Callable[[Clone, str], None] | None = None
    is_judge: bool = False  # a judge looks afresh at every attempt, so nothing of it is saved


@dataclass(frozen=True)
class Tree:
    """What a root clone and its children share."""

    attempt: Attempt
    model: Model
    start: Callable[[Tree, Brief], Awaitable[Ending]]


class Clone:
    def __init__(self, tree: Tree, brief: Brief, tools: Mapping[str, Tool], saved: Conversation | None) -> None:
        self.tree = tree
        self.brief = brief
        self.tools = tools
        self.attempt = tree.attempt
        self.services = tree.attempt.services
        self.settings = tree.attempt.settings
        self.call_id = ""  # of the tool call that is running
        self.conversation = saved or Conversation(
            model=getattr(self.settings.model, brief.tier),
            system=self.services.redact(brief.system()),
            tools=[tools[name].schema for name in sorted(tools)],
            messages=[{"role": "user", "content": self.services.redact(brief.opening())}],
        )

    @property
    def grant(self) -> Grant:
        """What this clone may hand on."""
        grant = self.attempt.run.grant.narrowed(self.brief.toolsets)
        return grant if self.brief.path == ROOT else grant.without_commands()

    async def run(self) -> Ending:
        conversation = self.conversation
        try:
            while conversation.ending is None:
                await self._step()
                self.save()
        finally:
            write_trace(self.attempt, self.brief.path, conversation)
        return conversation.ending

    async def ask(self, request: Json, max_tokens: int) -> Reply:
        """A call on this clone's account: a turn of its own, or one that a tool makes."""
        reply, conversation = await self.tree.model.ask(request, max_tokens), self.conversation
        conversation.tokens_in += reply.tokens_in
        conversation.tokens_out += reply.tokens_out
        conversation.cost += reply.cost
        return reply

    def save(self) -> None:
        if not self.brief.is_judge:
            content, attempt = self.conversation.model_dump_json(), self.attempt
            attempt.with_retries(
                lambda: self.services.progress.save_checkpoint(attempt.lease, self.brief.path, content)
            )

    def fail(self, reason: str) -> None:
        self.conversation.ending = Ending(done=False, text=reason)

    async def _step(self) -> None:
        last, stop = self.conversation.messages[-1], self.conversation.stop_reason
        calls = [block for block in blocks_of(last) if block["type"] == "tool_use"]
        if last["role"] == "user" or stop == "pause_turn":
            await self._ask()
        elif stop == "tool_use" and calls:
            await answer_calls(self, calls)
        elif stop in ("end_turn", "stop_sequence") and not calls:
            self._finish(text_of(last["content"]))
        else:
            self.fail(f"The model stopped before it had finished (stop reason: {stop}).")

    async def _ask(self) -> None:
        conversation, limit = self.conversation, self.settings.clones.max_turns
        if conversation.turns >= limit:
            return self.fail(f"It reached the limit of {limit} turns (clones.max_turns).")
        self.attempt.check_not_paused()
        try:
            reply = await self.ask(conversation.request(), self.brief.max_tokens)
        except BadRequest as error:
            return self.fail(str(error))
        if any(block["type"].endswith("_tool_result") for block in reply.content):
            self.attempt.expose()  # it has read the web
        if not self.brief.is_judge:
            self.attempt.save(started=True, setbacks=0)
        conversation.add("assistant", reply.content)
        conversation.stop_reason = reply.stop_reason
        conversation.turns += 1
        note_made_up(self, [block for block in reply.content if block["type"] in ("text", "tool_use")])

    def _finish(self, words: str) -> None:
        try:
            if self.brief.finish:
                self.brief.finish(self, words)
        except SendBack as reason:
            self.conversation.add("user", str(reason))
        else:
            self.conversation.ending = Ending(done=True, text=words)


def saved_conversation(attempt: Attempt, brief: Brief) -> Conversation | None:
    """One that cannot be read starts again; its effects are still known by their keys."""
    saved = None if brief.is_judge else attempt.services.progress.checkpoint(attempt.run.id, brief.path)
    try:
        return Conversation.model_validate_json(saved) if saved else None
    except ValidationError:
        return None
