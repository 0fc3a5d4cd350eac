import asyncio
import io
import json
import logging
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil
import pytest
import uvicorn
from mcp.server import MCPServer
from starlette.responses import PlainTextResponse

from agent.clones.mcp import connection as mcp_connection
from agent.clones.mcp.client import LONGEST_RESULT, McpResult, connect
from agent.clones.mcp.connection import McpLost
from agent.clones.mcp.schemas import LONGEST_DESCRIPTION, offered, tool_names
from agent.core.errors import InputError
from agent.core.settings import McpServer

ROOT = Path(__file__).parents[2]
PLAIN = [sys.executable, "-I", "-S", str(Path(__file__).with_name("servers") / "plain.py")]
TIME_SERVER = ROOT / ".tools/mcp-time/bin/mcp-server-time"
FILES_SERVER = ROOT / ".tools/mcp-files/node_modules/.bin/mcp-server-filesystem"
HELLO = {"content": [{"type": "text", "text": "你好"}]}


def plain(*quirks, **settings):
    return McpServer(command=[*PLAIN, *quirks], **settings)


@asynccontextmanager
async def tools_of(server):
    async with connect({"s": server}) as tools:
        yield {tool.name.removeprefix("s__"): tool for tool in tools}


def using(server, act):
    async def run():
        async with tools_of(server) as tools:
            return await act(tools)

    return asyncio.run(run())


def call(server, name, **arguments):
    return using(server, lambda tools: tools[name].call(arguments))


async def family_of(tools):
    return [psutil.Process(pid) for pid in json.loads((await tools["family"].call({})).text)]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_tools_from_every_page_get_valid_names_and_answer_to_them():
    async def act(tools):
        assert len(tools) == 9
        assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool.name) and tool.server == "s" for tool in tools.values())
        odd = [tool for tool in tools.values() if tool.description in ("查 天气", "x" * 80)]
        return {(await tool.call({})).text for tool in odd}

    assert using(plain(), act) == {"查 天气", "x" * 80}


def test_a_tool_is_repeatable_or_closed_only_when_its_server_says_so():
    async def act(tools):
        return [(tools[name].repeatable, tools[name].open_world) for name in ("echo", "environment", "die")]

    assert using(plain(), act) == [(True, False), (True, True), (False, True)]


def test_names_that_would_collide_differ_whatever_their_order():
    tools = [("a", "b__c"), ("a__b", "c"), ("a", "x.y"), ("a", "x y"), ("a", "x_y")]
    assert len(set(tool_names(tools))) == 5
    assert tool_names(tools[::-1]) == tool_names(tools)[::-1]


def test_branches_at_the_root_of_a_schema_become_one_object():
    city, code = {"city": {"type": "string"}}, {"code": {"type": "integer"}}
    description, schema = offered("d" * 9000, {"oneOf": [{"properties": city}, {"properties": code}]})
    assert schema == {"type": "object", "properties": city | code}
    assert len(description) == LONGEST_DESCRIPTION


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"城市": {"type": "string"}}},
        {"properties": {"city": {"type": "text", "required": True}}},
        {"$ref": "#/$defs/a", "$defs": {"a": {"type": "object"}}},
        {"anyOf": [{"properties": {"kind": {"const": 1}}}, {"properties": {"kind": {"const": 2}}}]},
        {"properties": {"city": {"enum": list(range(20_000))}}},
    ],
)
def test_a_schema_that_the_api_would_refuse_is_told_in_words(schema):
    description, sent = offered("Weather.", schema)
    assert sent == {"type": "object", "properties": {}, "additionalProperties": True}
    assert json.dumps(schema, ensure_ascii=False)[:100] in description
    assert len(description) <= LONGEST_DESCRIPTION


def test_every_kind_of_result_becomes_text_that_is_never_blank():
    blocks = [
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "inside"}},
        {"type": "resource_link", "uri": "file:///b", "name": "b"},
    ]

    async def act(tools):
        echo = tools["echo"].call
        assert await echo({"content": blocks}) == McpResult(
            "[Left out: an image that is damaged, or is not PNG, JPEG, GIF or WebP.]\ninside\n[b: file:///b]", False
        )
        assert await echo({"content": [], "structuredContent": {"a": "上海"}}) == McpResult('{"a": "上海"}', False)
        assert await echo({"content": [], "isError": True}) == McpResult("[The tool returned nothing.]", True)
        assert await tools["refuse"].call({}) == McpResult("city is required", True)
        assert (await echo({"half an emoji": "\ud83d"})).is_error
        long = await tools["flood"].call({"size": 1_000_000})
        assert long.text.startswith("x" * LONGEST_RESULT + "\n[Cut")

    using(plain(), act)


@pytest.mark.parametrize(
    ("texts", "data", "expected"),
    [
        (["Done"], {"rows": [1, 2]}, 'Done\n{"rows": [1, 2]}'),
        (['{\n "a": 1\n}'], {"a": 1}, '{\n "a": 1\n}'),
        (["Four"], {"result": "Four"}, "Four"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
    ],
)
def test_structured_content_is_shown_unless_the_text_repeats_it(texts, data, expected):
    content = [{"type": "text", "text": text} for text in texts]
    assert call(plain(), "echo", content=content, structuredContent=data).text == expected


def test_an_answer_past_the_limit_is_lost_rather_than_held_in_memory():
    with pytest.raises(McpLost, match="16 MB"):
        call(plain(), "flood", size=mcp_connection.LARGEST_MESSAGE)


def test_a_hung_call_is_lost_and_the_next_one_works():
    async def act(tools):
        with pytest.raises(McpLost, match=r"within 0\.5 seconds"):
            await tools["hang"].call({})
        while True:  # on a busy machine, half a second can be too short for a sound call too
            with suppress(McpLost):
                return await tools["echo"].call(HELLO)

    assert using(plain(timeout_seconds=0.5), act).text == "你好"


def test_a_dead_server_loses_its_calls_and_spares_the_others():
    async def run():
        async with connect({"a": plain(timeout_seconds=600), "b": plain()}) as listed:
            tools = {tool.name: tool for tool in listed}
            for name in ("a__die", "a__echo"):
                with pytest.raises(McpLost, match="server a "):
                    await tools[name].call(HELLO)
            return await tools["b__echo"].call(HELLO)

    assert asyncio.run(run()).text == "你好"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-program", "--key=hunter22"], "not installed"),
        (["false"], "run its command by hand"),
        ([*PLAIN, "unlisted"], "did not list its tools"),
        ([*PLAIN, "crowded"], "limit of 200 tools"),
        ([*PLAIN, "endless"], "limit of 200 pages"),
    ],
)
def test_a_server_that_will_not_start_is_named_with_no_secret_and_the_others_end(command, cause):
    async def run():
        async with connect({"good": plain(), "bad": McpServer(command=command, env={"KEY": "hunter22"})}):
            pytest.fail("it started")

    before = set(psutil.Process().children())
    with pytest.raises(InputError, match=f"server bad .*{cause}") as caught:
        asyncio.run(run())
    assert "hunter22" not in str(caught.value)
    assert set(psutil.Process().children()) <= before


def test_a_server_that_never_speaks_is_given_up(monkeypatch):
    monkeypatch.setattr(mcp_connection, "LEAST_START_SECONDS", 0)
    with pytest.raises(InputError, match=r"within 0\.2 seconds"):
        call(plain("mute", timeout_seconds=0.2), "echo")


def test_a_command_may_be_written_as_one_string():
    assert call(McpServer(command=shlex.join(PLAIN)), "echo", **HELLO).text == "你好"


def test_a_server_sees_only_the_environment_that_its_settings_name(monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "MORROW_WEB__TOKEN", "OTHER"):
        monkeypatch.setenv(name, "dummy")
    seen = json.loads(call(plain(env={"KEY": "its own"}), "environment").text)
    assert seen["KEY"] == "its own"
    assert {"KEY", "PATH"} <= set(seen) <= {"KEY", "PATH", "HOME", "LOGNAME", "SHELL", "TERM", "USER", "LC_CTYPE"}


def test_what_a_server_prints_reaches_no_log_even_when_stderr_is_a_proxy(capfd, caplog, monkeypatch):
    monkeypatch.setattr(sys, "stderr", proxy := io.StringIO())
    with caplog.at_level(logging.DEBUG):
        assert call(plain("noisy"), "echo", **HELLO).text == "你好"
    assert "private words" not in caplog.text + proxy.getvalue() + "".join(capfd.readouterr())


class Stop(BaseException):
    pass


@pytest.mark.parametrize("error", [ValueError("mine"), Stop(), SystemExit(3)])
def test_the_callers_exception_comes_out_as_itself_and_the_server_ends(error):
    family = []

    async def act(tools):
        family.extend(await family_of(tools))
        raise error

    with pytest.raises(type(error)) as caught:
        using(plain(), act)
    assert caught.value is error
    assert not any(map(alive, family))


def test_cancelling_one_clone_ends_its_stubborn_server_and_no_other():
    async def clone(started):
        async with tools_of(plain("stubborn")) as tools:
            started.set_result(await family_of(tools))
            await tools["hang"].call({})

    async def act(tools):
        started = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(clone(started))
        family = await started
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not any(map(alive, family))
        return await tools["echo"].call(HELLO)

    assert using(plain(), act).text == "你好"


WORKER = """
import asyncio, sys
from agent.clones.mcp.client import connect
from agent.core.settings import McpServer

async def main():
    async with connect({"s": McpServer(command=["sh", "-c", sys.argv[1] + "; true"])}) as tools:
        await next(tool for tool in tools if tool.name == "s__family").call({})
        print("ready", flush=True)
        await asyncio.sleep(120)

asyncio.run(main())
"""


def test_killing_the_worker_leaves_no_orphan_even_behind_a_shell():
    command = [sys.executable, "-c", WORKER, shlex.join([*PLAIN, "stubborn"])]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as worker:
        assert worker.stdout.readline() == b"ready\n"
        family = psutil.Process(worker.pid).children(recursive=True)
        worker.kill()
    assert len(family) == 5  # the guard, the shell, the server and its two children
    deadline = time.monotonic() + 30
    while any(map(alive, family)) and time.monotonic() < deadline:
        psutil.wait_procs(family, timeout=0.05)
    assert not any(map(alive, family))


@asynccontextmanager
async def over_http(gateway):
    """The SDK's own server behind a gateway that wants a key, and answers `gateway["status"]` when that is set."""
    server = MCPServer("sums", log_level="CRITICAL")

    @server.tool()
    def add(a: int, b: int) -> int:
        return a + b

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        status = None
        if scope["type"] == "http":
            status = gateway.get("status") if (b"x-key", b"hunter22") in scope["headers"] else 401
        await (PlainTextResponse("no", status) if status else inner)(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        serving = asyncio.create_task(web.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            web.should_exit = True
            await serving


def test_a_server_over_http_gets_its_headers_and_a_gateway_error_is_a_lost_call():
    async def run():
        gateway = {}
        async with over_http(gateway) as url, tools_of(McpServer(url=url, headers={"X-Key": "hunter22"})) as tools:
            assert (await tools["add"].call({"a": "x"})).is_error
            gateway["status"] = 504
            with pytest.raises(McpLost):
                await tools["add"].call({"a": 1, "b": 2})
            gateway.clear()
            return await tools["add"].call({"a": 1, "b": 2})

    assert asyncio.run(run()) == McpResult("3", False)


def test_a_server_over_http_that_refuses_the_key_is_named_without_its_url(caplog):
    async def run():
        async with over_http({}) as url, tools_of(McpServer(url=f"{url}?key=hunter23")):
            pytest.fail("it started")

    with caplog.at_level(logging.INFO), pytest.raises(InputError, match=r"server s .*HTTP 401") as caught:
        asyncio.run(run())
    assert "hunter23" not in str(caught.value) + caplog.text


def test_a_server_over_http_that_is_down_is_named():
    with socket.socket() as closed, pytest.raises(InputError, match=r"server s .*cannot be reached"):
        closed.bind(("127.0.0.1", 0))
        call(McpServer(url=f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"), "add")


@pytest.mark.skipif(not TIME_SERVER.exists(), reason="mcp-server-time is not installed under .tools")
def test_the_real_time_server_converts_a_time():
    async def act(tools):
        assert tools["convert_time"].repeatable
        assert "time" in tools["convert_time"].schema["required"]
        assert (await tools["get_current_time"].call({"timezone": "Nowhere/Land"})).is_error
        zones = {"source_timezone": "UTC", "target_timezone": "Asia/Shanghai"}
        return await tools["convert_time"].call({"time": "01:00", **zones})

    assert "T09:00:00+08:00" in using(McpServer(command=[str(TIME_SERVER), "--local-timezone=UTC"]), act).text


@pytest.mark.skipif(not FILES_SERVER.exists(), reason="the filesystem server is not installed under .tools")
def test_the_real_filesystem_server_writes_and_reads_a_file(tmp_path):
    async def act(tools):
        assert tools["read_text_file"].repeatable
        assert not tools["move_file"].repeatable
        assert "edits" in tools["edit_file"].schema["properties"]
        await tools["write_file"].call({"path": str(tmp_path / "笔记.md"), "content": "周六骑行"})
        assert (await tools["read_text_file"].call({"path": str(tmp_path / "missing")})).is_error
        return await tools["read_text_file"].call({"path": str(tmp_path / "笔记.md")})

    assert using(McpServer(command=[str(FILES_SERVER), str(tmp_path)]), act) == McpResult("周六骑行", False)
