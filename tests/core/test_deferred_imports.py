import subprocess
import sys

USE_THE_LIBRARIES = """
import asyncio, sys
from agent.core.deferred_imports import defer_unused_imports
defer_unused_imports()

import structlog, agent.google.session, agent.models.anthropic.provider
from agent.models.anthropic.warm_up import rehearse_a_call
asyncio.run(rehearse_a_call())
unused = {"rich", "tornado", "pyparsing", "cryptography.x509", "charset_normalizer.md"}
loaded = {*unused, "anthropic.types.beta.message_create_params"} & sys.modules.keys()
assert not loaded, loaded

import anthropic, httplib2, rich
from anthropic.types import ModelInfo
assert issubclass(anthropic.RateLimitError, anthropic.APIStatusError) and "id" in ModelInfo.model_fields
import httpx2, requests
refusal = httpx2.MockTransport(lambda request: httpx2.Response(429, json={"error": {"type": "rate_limit_error"}}))
client = anthropic.Anthropic(api_key="none", max_retries=0, http_client=httpx2.Client(transport=refusal))
try:
    sys.exit(client.messages.create(model="none", max_tokens=1, messages=[]))
except anthropic.RateLimitError:
    pass
assert requests.compat.chardet.detect(b"plain")["encoding"] == "ascii"
assert httplib2.Http().follow_redirects and "pyparsing" in sys.modules
assert not hasattr(httplib2, "no_such_name") and not hasattr(anthropic.types, "NoSuchType")
"""


def test_unused_parts_of_libraries_are_left_out_and_load_when_they_are_used():
    result = subprocess.run([sys.executable, "-c", USE_THE_LIBRARIES], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
