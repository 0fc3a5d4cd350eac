import json
from datetime import UTC, datetime

import anthropic
import pytest
from google.oauth2.credentials import Credentials
from googleapiclient.discovery import build_from_document
from googleapiclient.discovery_cache import get_static_doc
from googleapiclient.errors import HttpError

from agent.sandbox import Sandbox


@pytest.fixture
def sandbox():
    with Sandbox(clock=lambda: datetime(2027, 1, 5, 9, tzinfo=UTC)) as started:
        yield started


@pytest.fixture
def connect(sandbox):
    """Google's own client, aimed at the sandbox."""
    services = []

    def build(name, version, credentials=None):
        document = json.loads(get_static_doc(name, version)) | {"rootUrl": f"{sandbox.url}/"}
        token = {
            key: sandbox.token()[key] for key in ("token", "refresh_token", "token_uri", "client_id", "client_secret")
        }
        services.append(build_from_document(document, credentials=credentials or Credentials(**token)))
        return services[-1]

    yield build
    for service in services:
        service.close()


@pytest.fixture
def refusal():
    def status_of(request):
        with pytest.raises(HttpError) as caught:
            request.execute()
        return caught.value.status_code

    return status_of


@pytest.fixture
def claude(sandbox):
    with anthropic.Anthropic(api_key=sandbox.api_key, base_url=sandbox.url, max_retries=0) as client:
        yield client
