"""Google, Claude, an OpenAI-compatible endpoint, Telegram and the weather on loopback, strict, for demo and tests."""

from agent.sandbox.faults import Fault
from agent.sandbox.message import Mail
from agent.sandbox.sandbox import Call, Sandbox
from agent.sandbox.script import ModelRequest, Reply, call, calls, passing_probes, say, steps

__all__ = [
    "Call",
    "Fault",
    "Mail",
    "ModelRequest",
    "Reply",
    "Sandbox",
    "call",
    "calls",
    "passing_probes",
    "say",
    "steps",
]
