from decimal import Decimal

import pytest

from agent.core.errors import InputError
from agent.sandbox import call
from tests.clones.scenes import FRIEND, last, play, sent_to, told

PRICES = {"searxng": Decimal(0), "tavily": Decimal("0.008"), "brave": Decimal("0.005")}
PAID = ["tavily", "brave"]
SEARCH = call("search_web", query="热泵 &format=x")
FREE = {"input": 0, "output": 0}


def connect(world, provider, **settings):
    """The model is free, so all that a run costs is its searches."""
    key = "" if provider == "searxng" else world.sandbox.search.api_key
    search = {"provider": provider, "url": f"{world.sandbox.url}/{provider}", "api_key": key} | settings
    model = world.settings.model
    world.configure(search=search, model={"prices": {model.deep: FREE, model.light: FREE}})
    world.sandbox.search.add("热泵 prices", f"{world.sandbox.url}/pages/pumps", "Cheap & <quiet>")
    return world.sandbox.search


def searched(world, *replies):
    return play(world, *replies, description="notify: no\ntools: web, mail")


def spent(world):
    return world.services.spend.of_day(world.services.today())


def test_it_is_offered_only_when_a_service_is_set(world):
    play(world, "Done.")
    assert ("fetch_page" in last(world).tools, "search_web" in last(world).tools) == (True, False)


@pytest.mark.parametrize("provider", PRICES)
def test_a_search_gives_its_hits_is_booked_and_exposes_the_run(world, provider):
    service = connect(world, provider)
    world.configure(mail={"trusted": [FRIEND]})
    run = searched(world, SEARCH, call("send_mail", to=[FRIEND], subject="Hi", body="Hello"))
    assert f"热泵 prices\n{world.sandbox.url}/pages/pumps\nCheap & <quiet>" in world.claude.requests[1].results[0]
    assert service.queries == ["热泵 &format=x"]
    assert run.cost == spent(world) == PRICES[provider]
    assert (sent_to(world, FRIEND), len(world.services.approvals.held())) == ([], 1)


@pytest.mark.parametrize("provider", PRICES)
def test_finding_nothing_is_not_an_error(world, provider):
    connect(world, provider)
    searched(world, call("search_web", query="zebra"))
    assert (last(world).errors, "No results" in last(world).results[0]) == ([], True)


def test_all_engines_down_is_an_error_and_some_down_is_a_note(world):
    service = connect(world, "searxng")
    service.engines["wikipedia"] = False
    world.sandbox.after("search", lambda: service.engines.update(duckduckgo=False))
    searched(world, SEARCH, call("search_web", query="prices"))
    assert "Results may be missing" in world.claude.requests[1].results[0]
    assert "engines are down: duckduckgo: timeout, wikipedia: timeout" in last(world).errors[0]


def test_the_search_server_does_not_become_an_address_that_pages_may_reach(world):
    connect(world, "searxng")
    searched(world, SEARCH, call("fetch_page", url=f"{world.sandbox.url}/pages/pumps"))
    assert "private address" in last(world).errors[0]


@pytest.mark.parametrize(
    ("provider", "settings", "state", "cause"),
    [
        *((each, {"api_key": "a-wrong-key"}, {}, "does not accept search.api") for each in PAID),
        *((each, {}, {"credits": 0}, "used up its searches") for each in PAID),
        ("searxng", {}, {"json_enabled": False}, "Add json to search.formats"),
    ],
)
def test_what_only_the_owner_can_fix_is_told_once_and_costs_nothing(world, provider, settings, state, cause):
    vars(connect(world, provider, **settings)).update(state)
    searched(world, SEARCH, call("search_web", query="prices"))
    world.tick(3)
    assert cause in last(world).errors[0]
    assert (told(world).count(cause), spent(world)) == (1, 0)


def test_another_site_at_the_address_is_an_error_and_not_an_empty_result(world):
    world.sandbox.pages["/pages/search"] = (200, "{}", {"Content-Type": "application/json"})
    connect(world, "searxng", url=f"{world.sandbox.url}/pages/search/")
    searched(world, SEARCH)
    assert "Check search.url" in last(world).errors[0]


@pytest.mark.parametrize(("trouble", "cost"), [("drop", "0.005"), ("hang", "0.005"), ("fail", "0")])
def test_a_search_whose_answer_is_lost_is_booked_and_a_refused_one_is_not(world, trouble, cost):
    connect(world, "brave", timeout_seconds=0.3 if trouble == "hang" else 60)
    getattr(world.sandbox, trouble)("search")
    run = searched(world, SEARCH)
    assert (len(last(world).errors), run.outcome, spent(world)) == (1, "done", Decimal(cost))


def test_searches_stop_at_the_runs_cap(world):
    service = connect(world, "tavily", price_usd="0.6")
    run = searched(world, *(call("search_web", query=f"prices {number}") for number in range(5)))
    assert (len(service.queries), run.outcome, spent(world)) == (2, "failed", Decimal("1.2"))


@pytest.mark.parametrize("query", [" ", "a " * 51, "a" * 401], ids=["empty", "words", "characters"])
def test_a_query_past_the_limits_is_not_sent(world, query):
    connect(world, "brave")
    searched(world, call("search_web", query=query))
    assert ("1 to 50 words" in last(world).errors[0], world.sandbox.count("search")) == (True, 0)


def test_the_key_is_redacted(world):
    service = connect(world, "tavily")
    assert world.services.redact(f"key {service.api_key}") == "key [secret]"


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        ({"provider": "Brave"}, "needs api_key"),
        ({"provider": "searxng"}, "needs url"),
        ({"api_key": "k"}, "set provider"),
    ],
)
def test_half_a_setting_is_named(world, search, cause):
    with pytest.raises(InputError, match=cause):
        world.configure(search=search)
