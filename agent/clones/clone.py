"""A running clone, as its tools see it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agent.clones.conversation import Conversation, Ending
from agent.core.grant import Grant
from agent.core.run import Run
from agent.core.settings import Tier
from agent.models.messages import Request
from agent.models.metering import Reply
from agent.models.session import ModelSession
from agent.runs.attempt import Attempt
from agent.text.catalog import Reason

ROOT = "0"


@dataclass(frozen=True)
class Role:
    path: str  # "0" is the root, "0.2" its second child
    tier: Tier
    toolsets: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()  # the toolsets in its task's own `tools:` line, whose servers start with it
    is_judge: bool = False  # a judge only reads, and looks afresh at every attempt, so nothing of it is saved


@dataclass
class Clone:
    role: Role
    attempt: Attempt
    conversation: Conversation
    models: ModelSession
    run_child: Callable[[Role, str], Awaitable[Ending]]  # takes the child's query
    call_id: str = ""  # of the tool call that is running

    @property
    def run(self) -> Run:
        return self.attempt.run

    @property
    def grant(self) -> Grant:
        """What this clone may hand on."""
        grant = self.run.grant.narrowed(self.role.toolsets)
        return grant if self.role.path == ROOT else grant.without_commands()

    async def ask(self, tier: Tier, request: Request) -> Reply:
        """A model call that counts as this clone's: one of its turns, or one that a tool makes."""
        reply = await self.models.ask(tier, request)
        self.conversation.tokens_in += reply.usage.prompt
        self.conversation.tokens_out += reply.usage.output
        self.conversation.cost += reply.cost
        return reply

    def save(self) -> None:
        if not self.role.is_judge:
            self.attempt.save_checkpoint(self.role.path, self.conversation.model_dump_json())

    def fail(self, cause: Reason) -> None:
        self.conversation.ending = Ending.failed(cause)
