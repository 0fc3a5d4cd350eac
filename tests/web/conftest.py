import pytest

from agent.web.access import Throttle
from agent.web.app import create_app
from tests.support.redis_server import free_port


@pytest.fixture(autouse=True)
def patient_pages(monkeypatch):
    """On a busy machine the sandbox may be slower than a page is willing to wait."""
    monkeypatch.setattr("agent.web.calendar_cache.WAIT_SECONDS", 60)


@pytest.fixture
def world(new_world):
    new_world.configure(web={"token": "web-token", "port": free_port()}, phone={"token": "phone-token"}).boot()
    return new_world


@pytest.fixture
def delays():
    return []


@pytest.fixture
def visitor(world, delays):
    return create_app(world.services, Throttle(delays.append)).test_client()


@pytest.fixture
def open_page(world):
    """A client with the bearer token, on the settings as they are when it is asked for."""

    def client():
        owner = create_app(world.services).test_client()
        owner.environ_base["HTTP_AUTHORIZATION"] = "Bearer web-token"
        return owner

    return client
