import pytest

from tests.support.calendars import KINDS, on_calendar
from tests.support.radicale import RadicaleServer


@pytest.fixture(scope="session")
def radicale(tmp_path_factory):
    with RadicaleServer(tmp_path_factory.mktemp("radicale")) as server:
        yield server


@pytest.fixture(params=KINDS)
def kind(request):
    """A module narrows this by parametrizing `kind`."""
    return request.param


@pytest.fixture
def phone(new_world, kind, radicale):
    with on_calendar(new_world, kind, radicale) as phone:
        yield phone


@pytest.fixture
def calendar(new_world, phone):
    return new_world.services.calendar


@pytest.fixture
def world(new_world, phone):
    new_world.boot()
    return new_world
