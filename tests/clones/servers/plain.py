"""A hand-written MCP server on stdio, so that it starts at once and can misbehave. Its arguments name its quirks."""

import json
import os
import signal
import subprocess
import sys
import time

QUIRKS = set(sys.argv[1:])
HINTS = {"echo": {"readOnlyHint": True, "openWorldHint": False}, "environment": {"idempotentHint": True}}
NAMES = ["echo", "environment", "family", "hang", "die", "refuse", "flood", "查 天气", "x" * 80]
if "crowded" in QUIRKS:
    NAMES += [f"tool{number}" for number in range(300)]
if "empty" in QUIRKS:
    NAMES = []
TOOLS = [{"name": name, "inputSchema": {"type": "object"}, "annotations": HINTS.get(name, {})} for name in NAMES]


def text(value):
    return {"result": {"content": [{"type": "text", "text": value}]}}


def family():
    """Start one child in this process group and one that leaves it."""
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    children = [subprocess.Popen(["sleep", "120"], start_new_session=apart, **quiet) for apart in (False, True)]
    return [os.getpid(), os.getppid(), *(child.pid for child in children)]


def call(name, arguments):
    match name:
        case "echo":
            return {"result": arguments}
        case "environment":
            return text(json.dumps(dict(os.environ)))
        case "family":
            return text(json.dumps(family()))
        case "hang":
            return None
        case "die":
            os._exit(1)
        case "refuse":
            return {"error": {"code": -32602, "message": "city is required"}}
        case "flood":
            return text("x" * arguments["size"])
    return text(name)


def answer(method, params):
    if method == "initialize":
        info = {"name": "plain", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list" and "endless" in QUIRKS:
        return {"result": {"tools": [], "nextCursor": "0"}}
    if method == "tools/list" and "unlisted" not in QUIRKS:
        first = int(params.get("cursor") or 0)
        more = {"nextCursor": str(first + 4)} if first + 4 < len(TOOLS) else {}
        return {"result": {"tools": TOOLS[first : first + 4], **more}}
    if method == "tools/call":
        return call(params["name"], params.get("arguments", {}))
    return {"error": {"code": -32601, "message": f"not with the key {os.environ.get('KEY')}"}}


if "stubborn" in QUIRKS:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "noisy" in QUIRKS:
    print("private words", file=sys.stderr, flush=True)
    print("private words", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and "mute" not in QUIRKS and (reply := answer(request["method"], request.get("params") or {})):
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
if "stubborn" in QUIRKS:
    time.sleep(120)
