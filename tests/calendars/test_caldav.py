"""Setting up, and what can go wrong between Morrow and a CalDAV server."""

import subprocess
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

import pytest
import requests
from werkzeug import Response
from werkzeug.utils import redirect

from agent.calendars.caldav.client import BadCertificate
from agent.calendars.caldav.setup import check, find_or_create, server_for
from agent.core.errors import Duplicate, InputError, Outage, Rejected, SignedOut
from agent.core.settings.calendars import CalDav
from tests.support.calendars import serving
from tests.support.radicale import PASSWORD, USERNAME, CalDavClient, RadicaleServer
from tests.support.world import START

ID = "a" * 32


@pytest.fixture
def kind():
    return "caldav"


def insert(calendar):
    return calendar.insert(ID, "Task", "", START, START + timedelta(minutes=5), {})


@contextmanager
def broken_put(*, arrives):
    """The server cannot be reached from the first PUT on."""
    request, methods = requests.Session.request, []

    def cut_off(session, method, url, **options):
        methods.append(method)
        if "PUT" not in methods:
            return request(session, method, url, **options)
        if method == "PUT" and arrives:
            request(session, method, url, **options)
        raise requests.ConnectionError("cut off")

    with patch.object(requests.Session, "request", cut_off), pytest.raises(Outage):
        yield


def test_a_create_whose_answer_was_lost_is_a_duplicate(calendar, phone):
    with broken_put(arrives=True):
        insert(calendar)
    with pytest.raises(Duplicate):
        insert(calendar)
    assert len(phone.events()) == 1


def test_a_create_that_never_arrived_is_made_at_the_next_try(calendar):
    with broken_put(arrives=False):
        insert(calendar)
    assert insert(calendar).title == "Task"


def test_a_create_that_may_have_been_deleted_since_is_refused_by_name(calendar, phone):
    with broken_put(arrives=True):
        insert(calendar)
    phone.delete(ID)
    with pytest.raises(Rejected, match="may have arrived and been deleted"):
        insert(calendar)
    assert phone.events() == []


def test_an_idle_minute_is_one_request(world, phone):
    phone.add("Tomorrow", world.later(days=1))
    world.tick()
    with patch.object(requests.Session, "request", autospec=True, side_effect=requests.Session.request) as request:
        world.tick(3)
    assert [each.args[1] for each in request.call_args_list if phone.url in each.args[2]] == ["PROPFIND"] * 3


def test_an_event_is_found_under_any_file_name(calendar, phone):
    uid = phone.add("Task", START)
    text = phone.load(uid).to_ical()
    assert calendar.get(uid)
    phone.delete(uid)
    phone.request("PUT", "my%20task+%E6%97%A5@phone.ics", text)
    assert calendar.patch(uid, location="done").location == "done"
    assert [(event.id, event.deleted) for event in calendar.events(deleted=True)] == [(uid, False)]


def test_a_wrong_password_is_named_and_is_no_empty_calendar(world, phone):
    phone.add("Report", world.later(minutes=1), "notify: no")
    world.configure(caldav={"password": "not-the-password"})
    world.tick(4)
    line = next(each for each in world.services.status.health().checks if each.name == "caldav")
    assert (line.ok, "password" in line.detail, world.runs()) == (False, True, [])
    world.configure(caldav=phone.settings)
    world.tick(6)
    assert world.outcomes() == ["done"]


@pytest.mark.parametrize("status", [403, 405, 501])
def test_tasks_run_on_a_server_that_cannot_change_a_calendars_description(new_world, phone, status):
    request = requests.Session.request

    def refuse(session, method, url, **options):
        return request(session, method, elsewhere if method == "PROPPATCH" else url, **options)

    with serving(Response(status=status)) as elsewhere, patch.object(requests.Session, "request", refuse):
        new_world.boot()
        phone.add("Report", new_world.later(minutes=1), "notify: no")
        new_world.tick(3)
    assert new_world.outcomes() == ["done"]


def test_a_missing_calendar_or_an_account_is_no_empty_calendar(radicale):
    for path, cause in (("gone/", "no calendar at that address"), ("", "not the address of one calendar")):
        with pytest.raises(Rejected, match=cause):
            check(CalDav(url=f"{radicale.url}/{USERNAME}/{path}", username=USERNAME, password=PASSWORD))


def test_a_login_page_is_no_empty_calendar():
    with serving(Response("<html>Sign in</html>")) as url, pytest.raises(Outage, match="not CalDAV"):
        check(CalDav(url=url))


def test_the_calendar_is_made_once_and_found_again(radicale, phone):
    url = find_or_create(radicale.url, USERNAME, PASSWORD)
    check(CalDav(url=url, username=USERNAME, password=PASSWORD))
    assert CalDavClient(url).events() == []
    assert find_or_create(radicale.url, USERNAME, PASSWORD) == find_or_create(url, USERNAME, PASSWORD) == url
    assert find_or_create(phone.url, USERNAME, PASSWORD) not in (url, radicale.url)
    with pytest.raises(SignedOut, match="username or password"):
        find_or_create(radicale.url, USERNAME, "wrong")


def test_a_server_is_found_by_its_well_known_address_but_the_password_stays_on_its_host(radicale):
    def site(target):
        def app(environ, start_response):
            found = environ["PATH_INFO"] == "/.well-known/caldav"
            return (redirect(target, 301) if found else Response(status=405))(environ, start_response)

        return serving(app)

    with site(radicale.url) as url:
        assert find_or_create(url, USERNAME, PASSWORD).startswith(radicale.url)
    with site(radicale.url.replace("127.0.0.1", "localhost")) as url, pytest.raises(InputError, match="If you trust"):
        find_or_create(url, USERNAME, PASSWORD)


@pytest.mark.parametrize(
    ("given", "server"),
    [
        ("Ann@iCloud.com", "https://caldav.icloud.com/"),
        ("ann@example.org", "https://example.org/"),
        ("cloud.example.org/nextcloud", "https://cloud.example.org/nextcloud"),
        (" http://nas:5232/ann@example.org/ ", "http://nas:5232/ann@example.org/"),
    ],
)
def test_an_address_or_a_host_names_a_server(given, server):
    assert server_for(given) == server


def test_a_certificate_is_verified_and_ones_own_can_be_trusted(tmp_path, monkeypatch):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with RadicaleServer(tmp_path / "server", tls=(certificate, key)) as server:
        with pytest.raises(BadCertificate, match=r"certificate of 127.0.0.1 cannot be trusted \(self.signed"):
            find_or_create(server.url, USERNAME, PASSWORD)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert find_or_create(server.url, USERNAME, PASSWORD).startswith(server.url)
