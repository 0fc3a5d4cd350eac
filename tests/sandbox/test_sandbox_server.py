import json
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from googleapiclient.errors import HttpError


def ping(sandbox, client=requests):
    return client.post(f"{sandbox.url}/hooks/ping", "alive", timeout=30)


def test_a_fault_strikes_only_its_prefix_in_googles_words_until_cleared(sandbox, connect):
    profile = connect("gmail", "v1").users().getProfile(userId="me")
    fault = sandbox.fail("gmail", 403, "quotaExceeded", skip=1)
    profile.execute()
    for _ in range(2):
        with pytest.raises(HttpError) as caught:
            profile.execute()
        assert caught.value.error_details[0]["reason"] == "quotaExceeded"
    assert ping(sandbox).ok
    fault.clear()
    profile.execute()
    assert (fault.hits, sandbox.count("gmail."), sandbox.count()) == (2, 4, 5)


@pytest.mark.parametrize("after", [True, False])
def test_a_dropped_call_has_no_answer_whether_or_not_the_work_was_done(sandbox, after):
    sandbox.drop("hook", after=after)
    with pytest.raises(requests.ConnectionError):
        ping(sandbox)
    assert (len(sandbox.hooks), sandbox.calls[0].status) == (int(after), None)
    assert ping(sandbox).ok


def test_before_and_after_run_once_around_the_work(sandbox):
    seen = []
    sandbox.after("hook", lambda: seen.append(("after", len(sandbox.hooks))))
    sandbox.before("hook", lambda: seen.append(("before", len(sandbox.hooks))))
    ping(sandbox)
    ping(sandbox)
    assert seen == [("before", 0), ("after", 1)]


def test_a_hung_call_holds_up_no_other_and_goes_on_when_cleared(sandbox):
    fault = sandbox.hang("hook", times=1)
    with ThreadPoolExecutor() as pool:
        hung = pool.submit(ping, sandbox)
        assert fault.struck.wait(30)
        assert ping(sandbox).ok and not hung.done()
        sandbox.clear_faults()
        assert hung.result().ok


def test_stopping_cuts_every_connection_and_starting_again_keeps_the_address(sandbox):
    with requests.Session() as kept_alive, ThreadPoolExecutor() as pool:
        url = ping(sandbox, kept_alive).url
        fault = sandbox.hang("hook")
        hung = pool.submit(ping, sandbox)
        assert fault.struck.wait(30)
        sandbox.stop()
        assert isinstance(hung.exception(), requests.ConnectionError)
        with pytest.raises(requests.ConnectionError):
            ping(sandbox, kept_alive)
    assert ping(sandbox.start()).url == url
    assert sandbox.hooks[0] == ("/hooks/ping", "alive", sandbox.clock())


def test_pages_are_served_as_set(sandbox):
    sandbox.pages |= {"/pages/投标": "<p>开放</p>", "/pages/old": (302, "", {"Location": "/pages/%E6%8A%95%E6%A0%87"})}
    assert requests.get(f"{sandbox.url}/pages/old", timeout=30).text == "<p>开放</p>"
    assert requests.get(f"{sandbox.url}/pages/none", timeout=30).status_code == 404


def test_the_weather_gives_what_was_asked_for_a_real_place(sandbox):
    sandbox.weather["temperature_2m"] = 36
    url = f"{sandbox.url}/v1/forecast?current=temperature_2m&longitude=121.5&latitude="
    answer = requests.get(f"{url}31.2", timeout=30).json()
    assert (answer["current"]["temperature_2m"], answer["current_units"]) == (36, {"temperature_2m": "°C"})
    assert requests.get(f"{url}91", timeout=30).json()["error"] is True


def test_a_home_points_here_with_its_sections_merged(sandbox, tmp_path):
    home = sandbox.write_home(tmp_path / "home", owner={"language": "zh"}, mcp={"时间": {"command": ['a "b"']}})
    settings = tomllib.loads((home / "morrow.toml").read_text(encoding="utf-8"))
    assert settings["owner"] == {"emails": [sandbox.owner], "language": "zh"}
    assert (settings["mcp"], settings["model"]) == ({"时间": {"command": ['a "b"']}}, {"base_url": sandbox.url})
    assert json.loads((home / "google-token.json").read_text())["token_uri"] == settings["google"]["token_url"]
    assert (home / ".env").read_text() == f"ANTHROPIC_API_KEY={sandbox.api_key}\n"
