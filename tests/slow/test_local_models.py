"""Real llama.cpp and Ollama, each through both wire formats. `make test-slow` sets them up.

SmolLM2-135M is too small to call a tool, so this tests the wire. The scripted model tests behaviour.
"""

import asyncio
import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from agent.models.connect import connect_provider
from agent.models.messages import ModelMessage, Request, ToolCall, ToolResult, ToolResults, ToolSpec, UserMessage
from agent.models.probe import probe
from tests.clones.scenes import play
from tests.support.redis_server import free_port
from tests.support.waiting import wait_for

TOOLS = Path(__file__).parents[2] / ".tools/local-model"
CONTEXT = 768
# The model's own template has no place for tools. These two give each server one.
MODELFILE = '''FROM {weights}
PARAMETER num_thread 1
PARAMETER stop <|im_end|>
TEMPLATE """{{{{ if .Tools }}}}<|im_start|>system
Tools: {{{{ range .Tools }}}}{{{{ . }}}}{{{{ end }}}}<|im_end|>
{{{{ end }}}}{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}{{{{ range .ToolCalls }}}}<tool_call>{{"name": "{{{{ .Function.Name }}}}", \
"arguments": {{{{ .Function.Arguments }}}}}}</tool_call>{{{{ end }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
'''
JINJA = """{% if tools %}<|im_start|>system
Tools: {{ tools | tojson }}<|im_end|>
{% endif %}{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}{% for call in message.tool_calls or [] %}<tool_call>\
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</tool_call>\
{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""

pytestmark = [
    pytest.mark.skipif(not TOOLS.with_suffix(".done").exists(), reason="`make test-slow` sets this up"),
    pytest.mark.timeout(1200),
]


@contextmanager
def serving(command, ready_url, log, environment=None):
    def is_ready():
        assert process.poll() is None, log.read_text()
        with suppress(httpx2.HTTPError):
            return httpx2.get(ready_url).is_success

    with log.open("w") as output, subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process:
        try:
            wait_for(is_ready, command[0], timeout=300)
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Their addresses. Ollama converts the weights, and llama.cpp loads the same file."""
    folder, ollama = tmp_path_factory.mktemp("servers"), TOOLS / "ollama/bin/ollama"
    ports = {"ollama": free_port(), "llamacpp": free_port()}
    urls = {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}
    environment = os.environ | {
        "HOME": str(folder),
        "OLLAMA_HOST": urls["ollama"],
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT),
    }
    (folder / "Modelfile").write_text(MODELFILE.format(weights=(TOOLS / "weights").resolve()))
    (folder / "chat.jinja").write_text(JINJA)
    with serving([ollama, "serve"], urls["ollama"], folder / "ollama.log", environment):
        subprocess.run([ollama, "create", "smol", "-f", folder / "Modelfile"], env=environment, check=True)
        weights = max((folder / "models/blobs").iterdir(), key=lambda file: file.stat().st_size)
        llama = [TOOLS / "llama.cpp/bin/llama-server", "-m", weights, "-a", "smol", "-t", "1", "-np", "1"]
        llama += ["-c", str(CONTEXT), "--host", "127.0.0.1", "--port", str(ports["llamacpp"])]
        llama += ["--jinja", "--chat-template-file", folder / "chat.jinja"]
        with serving(llama, f"{urls['llamacpp']}/health", folder / "llama.log"):
            yield urls


@pytest.fixture(
    params=[(name, api) for name in ("llamacpp", "ollama") for api in ("openai", "anthropic")], ids="-".join
)
def local(request, servers, world):
    name, api = request.param
    brief = {"temperature": 0, "max_tokens": 60, "stop" if api == "openai" else "stop_sequences": [".", "!", "?"]}
    provider = {"api": api, "base_url": f"{servers[name]}/v1", "extra_body": brief}
    return world.configure(providers={name: provider}, model={"deep": f"{name}:smol"})


def test_a_task_gets_an_answer_and_costs_nothing(local):
    run = play(local, title="Say hello", description="tools: none\nnotify: no")
    (trace,) = local.services.traces.read(run)
    assert (run.outcome, run.cost, local.sandbox.count("claude")) == ("done", 0, 0)
    assert run.result and trace.tokens_in > 50 and trace.tokens_out > 0


def test_another_models_call_and_its_result_reach_the_model(local):
    add = ToolSpec(
        name="add", description="Add.", parameters={"type": "object", "properties": {"a": {"type": "integer"}}}
    )
    call = ToolCall(name="add", arguments={"a": 2})

    async def prompt_tokens(result):
        history = [
            UserMessage(text="Add."),
            ModelMessage(parts=(call,), stop="tool_calls"),
            ToolResults(results=(ToolResult(call_id=call.id, text=result),)),
        ]
        provider = connect_provider(local.settings.models[0].provider)
        try:
            return (await provider.complete("smol", Request(tools=[add], messages=history, max_tokens=8))).usage.prompt
        finally:
            await provider.close()

    assert asyncio.run(prompt_tokens("four " * 50)) > asyncio.run(prompt_tokens("four")) + 40


def test_the_probe_says_that_this_model_cannot_drive_morrow(local):
    assert probe(local.settings, local.settings.models[0], 600).kind == "no_tool_call"


def test_a_job_with_every_tool_does_not_fit_and_fails_by_name(local):
    run = play(local)
    assert (run.outcome, "does not fit in the model's context" in run.error) == ("failed", True), run.error
