import gc
import os

import pytest
from hypothesis.internal.conjecture import providers

from agent.core.settings.providers import is_provider_variable
from tests.support.redis_server import RedisServer


def pytest_collection_finish():
    """Or every full collection walks all the libraries and all the collected tests again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def no_real_accounts():
    for name in list(os.environ):
        inherited = (name.startswith("MORROW_") or is_provider_variable(name)) and name != "MORROW_CORPUS"
        if inherited or name.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def same_examples_every_time():
    """Hypothesis also draws constants from whichever modules are loaded, which depends on the order of the tests."""
    providers._get_local_constants = providers.Constants


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis")).start()
    yield server
    server.kill()


@pytest.fixture
def redis_server(shared_redis):
    shared_redis.client.flushall()
    return shared_redis


@pytest.fixture
def new_world(tmp_path, redis_server, monkeypatch):
    """A Morrow that has never started. Planning is off until a test turns it on."""
    from tests.support.world import World

    world = World(tmp_path / "home", redis_server)
    monkeypatch.setenv("MORROW_HOME", str(world.home))
    with world.sandbox:
        yield world.configure()


@pytest.fixture
def world(new_world):
    new_world.boot()
    return new_world
