import re

import pytest

from agent.core.login_link import login_link
from agent.web.access import FREE_FAILURES, LONGEST_DELAY_SECONDS
from agent.web.app import LARGEST_BODY, create_app

PHONE = {"Authorization": "Bearer phone-token"}


def test_no_token_or_a_wrong_one_is_401_everywhere_but_health(world, visitor):
    for headers in ({}, {"Authorization": "Bearer nope"}, {"Authorization": "Bearer é"}, PHONE):
        for path in ("/", "/runs", "/runs/plan:2027-01-06", "/days/2027-01-05", "/chat", "/upcoming", "/tasks/new"):
            assert visitor.get(path, headers=headers).status_code == 401
        for path in (
            "/plan",
            "/pause",
            "/resume",
            "/held/ABCDEF/approved",
            "/chat",
            "/tasks/new",
            "/tasks/delete/x",
            "/retry/x",
        ):
            assert visitor.post(path, headers=headers).status_code == 401
    for auth in (None, ("me", "web-token"), ("phone-token", "")):
        assert visitor.post("/phone", json={}, auth=auth).status_code == 401
    assert visitor.post("/login", data={"token": "密码"}).status_code == 401
    assert not world.services.pause.is_on()
    assert visitor.get("/health").status_code == 200


def test_an_unset_token_turns_its_endpoint_off(world):
    world.configure(web={"token": ""}, phone={"token": ""})
    client, empty = create_app(world.services).test_client(), {"Authorization": "Bearer "}
    assert client.get("/", headers=empty).status_code == 404
    assert client.post("/login", data={"token": ""}).status_code == 404
    assert client.post("/phone", json={}, headers=empty).status_code == 404
    assert client.get("/health").status_code == 200


def test_repeated_failures_are_slowed_and_the_right_token_is_not(world, visitor, delays):
    for _ in range(FREE_FAILURES + 6):
        answer = visitor.post("/login", data={"token": "guess"})
    assert delays == [0.25, 0.5, 1, *[LONGEST_DELAY_SECONDS] * 3]
    assert (answer.status_code, answer.headers["Retry-After"]) == (401, "2")
    assert visitor.post("/login", data={"token": " web-token\n"}).status_code == 303
    assert visitor.post("/phone", json={}, headers=PHONE).status_code == 200
    world.skip(minutes=1)
    visitor.post("/phone", json={})
    assert len(delays) == 6


def test_a_form_counts_only_with_the_value_from_our_own_page(world, visitor):
    cookie = visitor.post("/login", data={"token": "web-token"}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie and "web-token" not in cookie
    page = visitor.get("/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert [visitor.post("/pause", data=data).status_code for data in ({}, {"csrf": "other"})] == [403, 403]
    assert visitor.get("/pause").status_code == 405
    assert not world.services.pause.is_on()
    visitor.post("/pause", data={"csrf": re.search('name="csrf" value="(.+?)"', page.text)[1]})
    assert world.services.pause.is_on()


def test_a_login_over_https_stays_on_https_and_ends_with_its_token(world, visitor):
    login = visitor.post("/login", data={"token": "web-token"}, headers={"Origin": "https://morrow.example"})
    assert "Secure" in login.headers["Set-Cookie"]
    cookie = {"Cookie": login.headers["Set-Cookie"].partition(";")[0]}
    for token, status in (("web-token", 200), ("new-token", 401)):
        client = create_app(world.configure(web={"token": token}).services).test_client(use_cookies=False)
        assert client.get("/runs", headers=cookie).status_code == status


def test_bad_reports_are_refused_by_name_and_change_nothing(world, visitor):
    for path in ("/phone", "/login"):
        assert visitor.post(path, data=b" " * (LARGEST_BODY + 1), headers=PHONE).status_code == 413
    answer = visitor.post("/phone", json={"focus": "Fitness", "battery": "full"}, headers=PHONE)
    assert (answer.status_code, answer.json) == (400, {"error": "battery: must be a number from 0 to 100."})
    assert world.services.store.get("phone") is None


def test_health_follows_the_work_and_notes_the_watchdog(world, visitor):
    assert visitor.get("/health").json["healthy"] is True
    assert world.services.vitals.last_success("watched") is None
    world.task("A private matter")
    world.stopped.add("clone")
    world.tick()
    world.skip(minutes=10)
    answer = visitor.get("/health", headers={"User-Agent": "morrow-watchdog"})
    assert answer.status_code == 503
    assert "private" not in answer.text
    assert world.services.vitals.last_success("watched") == world.now


@pytest.mark.parametrize(("method", "path"), [("GET", "/health"), ("POST", "/phone")])
def test_with_redis_down_the_answer_is_503(world, method, path):
    world.configure(redis={"url": f"unix://{world.home}/absent"})
    headers = PHONE | {"User-Agent": "morrow-watchdog"}
    answer = create_app(world.services).test_client().open(path, method=method, json={}, headers=headers)
    assert answer.status_code == 503
    assert "Redis" in answer.text


def test_logging_out_ends_that_login_for_a_copied_cookie_too_and_no_other(world, visitor):
    other = create_app(world.services).test_client()
    other.post("/login", data={"token": "web-token"})
    copy = {"Cookie": visitor.post("/login", data={"token": "web-token"}).headers["Set-Cookie"].partition(";")[0]}
    restarted = create_app(world.services).test_client(use_cookies=False)
    csrf = re.search('name="csrf" value="(.+?)"', restarted.get("/runs", headers=copy).text)[1]
    visitor.post("/logout", data={"csrf": csrf})
    world.wipe()
    assert restarted.get("/runs", headers=copy).status_code == 401
    assert restarted.post("/pause", data={"csrf": csrf}, headers=copy).status_code == 401
    assert other.get("/runs").status_code == 200


def test_a_link_logs_in_once_within_the_hour_and_only_if_this_token_signed_it(world):
    def follow(link):
        return create_app(world.services).test_client().get(link, follow_redirects=True)

    link, unused = login_link(world.settings, world.now), login_link(world.settings, world.now)
    assert "web-token" not in link
    assert (follow(link).request.path, follow(link).status_code) == ("/chat", 401)
    assert "has been used" in follow(link).text
    for broken in (unused[:-1], unused.replace("once=1", "once=2"), unused.partition("=")[0] + "=é"):
        assert follow(broken).status_code == 401
    world.skip(minutes=61)
    assert follow(unused).status_code == 401
    fresh = login_link(world.settings, world.now)
    world.configure(web={"token": "new-token"})
    assert follow(fresh).status_code == 401


def test_a_button_leads_back_only_to_our_own_pages(open_page):
    for back in ("//example.net", "/\\example.net", "https://example.net", "/\t/example.net", ""):
        assert open_page().post("/pause", data={"back": back}).location == "/?did=pause"
    assert open_page().post("/pause", data={"back": "/runs?q=a"}).location == "/runs?q=a&did=pause"
