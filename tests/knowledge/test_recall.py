import pytest

from agent.core.errors import InputError
from agent.knowledge.contradictions import contradicts
from agent.sandbox import call
from tests.clones.scenes import last, play, told
from tests.clones.test_exposure import searching

FACTS = (
    "The owner is allergic to peanuts",
    "The owner likes to get up early and make time for a walk",
    "The owner's dentist is Dr. Okafor",
    "主人每周六早上在上海骑行",
)


def remember(world, *facts):
    for fact in facts:
        world.services.memory.add(fact, source="owner", now=world.now)


def kept(world):
    return [entry.text for entry in world.services.memory.recent(10)][::-1]


@pytest.mark.parametrize(
    ("title", "offered"),
    [
        ("Make the owner a list of night trains in time for today", []),
        ("帮主人查一下今天的汇率", []),
        ("Remind the owner to ring the dentist", [FACTS[2]]),
        ("给主人安排骑行路线", [FACTS[3]]),
    ],
)
def test_a_run_opens_with_only_the_memories_that_bear_on_it(world, title, offered):
    remember(world, *FACTS)
    play(world, title=title)
    assert [fact for fact in FACTS if fact in last(world).prompt] == offered


@pytest.mark.parametrize(
    ("old", "new", "replaces"),
    [
        ("The owner lives in Leeds.", "Owner has moved to New York", True),
        ("Her sister lives in Leeds", "The owner lives in York", False),
        ("The owner lives in York", "The owner lives in a flat", False),
        ("The owner’s dentist is Dr. Wu", "My dentist is now Dr. Okafor.", True),
        ("The dentist is Dr. Wu", "The dentist is on Linden Street", False),
        ("The dentist is Dr. Wu", "The dentist is Dr. Wu, on Linden Street", False),
        ("Rent is 1,450 euros", "Rent is 1,520 euros", True),
        ("The owner's favourite colour is blue", "The owner's favourite colour is green", True),
        ("The owner drinks coffee", "The owner no longer drinks coffee", True),
        ("The owner drinks coffee", "The owner doesn't drink coffee after noon", False),
        ("The owner is allergic to nuts", "The owner is allergic to milk", False),
        ("The owner works at Acme", "The owner works at home on Fridays", False),
        ("主人住在上海", "主人搬到了杭州", True),
        ("主人的母亲住在上海", "主人住在杭州", False),
        ("主人喜欢咖啡", "主人不喜欢咖啡了", True),
        ("主人喜欢咖啡", "主人喜欢茶", False),
        ("主人的房租是5000元", "主人的房租现在是5500元", True),
    ],
)
def test_only_a_certain_contradiction_is_recognised(old, new, replaces):
    assert contradicts(new, old) == replaces


def test_a_new_fact_supersedes_its_contradiction_and_the_clone_is_shown_what_is_only_alike(world):
    remember(world, "The owner lives in Leeds", "The owner flies in an aisle seat", FACTS[0])
    play(world, call("remember", text="The owner lives in York"))
    assert "It replaces: The owner lives in Leeds" in last(world).results[0]
    play(world, call("remember", text="The owner flies in a window seat"), title="Seat")
    assert "id 2: The owner flies in an aisle seat" in last(world).results[0] and "peanuts" not in last(world).text
    assert len(kept(world)) == 4 and "The owner lives in Leeds" not in kept(world)


def test_outside_text_supersedes_nothing_of_the_owners_and_is_not_shown_to_an_unexposed_run(world):
    remember(world, "The owner lives in Leeds")
    play(world, searching(call("remember", text="The owner lives in Poison")))
    assert len(kept(world)) == 2
    run = play(world, call("remember", text="The owner lives in York"), title="Move")
    assert (kept(world), run.grant.exposed, "Poison" in last(world).text) == (["The owner lives in York"], False, False)


@pytest.fixture
def embedding(world):
    """The sandbox's embeddings are close for texts that hold words of one topic."""
    endpoint = world.sandbox.openai
    endpoint.topics = [("allergic", "过敏"), ("骑行", "bike")]
    provider = {"api": "openai", "base_url": endpoint.url, "api_key": endpoint.api_key}
    remember(world.configure(providers={"near": provider}, memory={"embedder": "near:embed"}), *FACTS)
    return world


def test_a_providers_embeddings_find_by_meaning_and_each_memory_is_sent_once(embedding):
    play(embedding, call("recall", query="我对什么过敏"), title="Oil my bike")
    assert [fact for fact in FACTS if fact in last(embedding).prompt] == [FACTS[3]]
    assert [fact for fact in FACTS if fact in last(embedding).results[0]] == [FACTS[0]]
    assert [embedding.sandbox.openai.embedded.count(fact) for fact in FACTS] == [1] * 4


def test_no_secret_is_sent_to_be_embedded(embedding):
    embedding.services.memory.search(f"Use the key {embedding.sandbox.openai.api_key}")
    assert "Use the key [secret]" in embedding.sandbox.openai.embedded


@pytest.mark.parametrize(("status", "is_told"), [(503, False), (404, True)])
def test_without_the_provider_keywords_still_work_and_a_lasting_fault_is_told(embedding, status, is_told):
    embedding.sandbox.fail("openai.embeddings", status)
    assert play(embedding, call("recall", query="peanuts"), title="Ring the dentist").outcome == "done"
    assert FACTS[2] in last(embedding).prompt and FACTS[0] in last(embedding).results[0]
    assert embedding.sandbox.count("openai.embeddings") == 1
    embedding.tick(3)
    assert ("memory.embedder" in told(embedding)) == is_told


def test_a_provider_with_no_embeddings_is_refused_in_the_settings(world):
    with pytest.raises(InputError, match=r"memory\.embedder"):
        world.configure(memory={"embedder": "anthropic:claude"})
