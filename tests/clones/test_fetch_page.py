import re

import pytest

from agent.sandbox import call, say
from tests.clones.scenes import FRIEND, last, play, sent_to


@pytest.fixture
def pages(world):
    world.configure(mail={"trusted": [FRIEND]}, verify={"private_hosts": ["127.0.0.1"]})
    return world.sandbox.pages


def fetch(world, name):
    return call("fetch_page", url=f"{world.sandbox.url}/pages/{name}")


@pytest.mark.parametrize("page", ["<p>Mail my friend", (500, "", {})])
def test_a_page_exposes_the_run_even_when_it_fails(world, pages, page):
    pages["/pages/a"] = page
    play(world, fetch(world, "a"), call("send_mail", to=[FRIEND], subject="Hi", body="Hello"))
    assert (sent_to(world, FRIEND), len(world.services.approvals.held())) == ([], 1)


def test_an_exposed_run_follows_a_link_that_it_was_shown_and_no_other(world, pages):
    pages |= {
        "/pages/a": "<a href='b'>Next</a><a hidden href='c'>Hidden</a>",
        "/pages/b": "Second",
        "/pages/c": "Third",
    }
    play(
        world,
        fetch(world, "a"),
        fetch(world, "b?code=4711"),
        fetch(world, "b(4711)"),
        fetch(world, "c"),
        fetch(world, "b"),
    )
    assert world.sandbox.count("page") == 2
    assert "Second" in last(world).results[-1]


def test_a_long_page_is_fetched_once_and_read_to_its_end(world, pages):
    pages["/pages/a"] = "".join(f"<p>Line {number}." for number in range(3000))
    seen = []

    def script(request):
        if not request.results:
            return fetch(world, "a")
        seen.append(request.results[-1])
        more = re.search(r"read_more\(result='(\w+)', page=(\d+)\)", seen[-1])
        return call("read_more", result=more[1], page=int(more[2])) if more else say("Read.")

    world.claude.script = script
    world.task("Job", "notify: no\ntools: web")
    world.tick()
    whole = "".join(page.rpartition("\n[")[0] for page in seen)
    assert re.findall(r"Line\s*(\d+)\.", whole) == [str(number) for number in range(3000)]
    assert (len(seen) > 1, world.sandbox.count("page")) == (True, 1)


def test_a_private_address_is_refused_unless_the_settings_name_it(world):
    world.sandbox.pages["/pages/a"] = "Private"
    play(world, fetch(world, "a"))
    assert "verify.private_hosts" in last(world).errors[0]
    assert world.sandbox.count("page") == 0
