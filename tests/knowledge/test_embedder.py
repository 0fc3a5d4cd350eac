import socket
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest
from structlog.testing import capture_logs

from agent.core.errors import InputError
from agent.knowledge.embedder import DEFAULT_MODEL, FILES, fetch_model, load_model
from agent.knowledge.meaning import Meaning
from agent.knowledge.memory import Memory

NOW = datetime(2027, 1, 5, tzinfo=UTC)
FACTS = ("主人每周六早上在上海骑行", "The owner is allergic to peanuts", "The locker's code is ZX81")


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("the network was used"))


@pytest.fixture
def path(tmp_path):
    for fact in FACTS:
        Memory(tmp_path / "memory.db").add(fact, source="owner", now=NOW)
    return tmp_path / "memory.db"


@pytest.fixture
def memory(path):
    try:
        load_model(DEFAULT_MODEL)
    except InputError as error:
        pytest.skip(str(error))
    return Memory(path, Meaning(DEFAULT_MODEL))


@pytest.mark.parametrize(("query", "fact"), [("When do I ride my bike?", 0), ("我对什么食物过敏？", 1)])
def test_the_real_model_finds_across_languages_what_keywords_miss(memory, query, fact):
    assert Memory(memory.path).search(query) == []
    assert memory.search(query)[0].text == FACTS[fact]


def test_keywords_still_count_and_the_unrelated_stays_out(memory):
    assert memory.search("zx81")[0].text == FACTS[2]
    assert memory.search("Who won the battle of Hastings?") == memory.search("what is the") == []


def test_meaning_finds_nothing_forgotten_and_can_leave_out_the_exposed(memory):
    entry = memory.add("The cat is called Dot", source="a page", now=NOW, exposed=True)
    assert entry in memory.search("我的猫叫什么名字？")
    assert entry not in memory.search("我的猫叫什么名字？", exposed=False)
    memory.forget(entry.id)
    assert entry not in memory.search("我的猫叫什么名字？")


def test_vectors_are_made_in_batches_and_again_for_another_model(memory):
    assert [memory.backfill(2) for _ in range(3)] == [2, 1, 0]
    with closing(sqlite3.connect(memory.path)) as database, database:
        database.execute("UPDATE vectors SET model = 'another', vector = x'01'")
    assert memory.backfill() == 3


@pytest.mark.parametrize("trouble", ["not downloaded", "no folder", "damaged", "no extra"])
def test_without_a_model_keywords_work_and_one_warning_says_why(path, tmp_path, monkeypatch, trouble):
    name = {"not downloaded": "example/absent", "no folder": str(tmp_path / "absent")}.get(trouble, str(tmp_path))
    for file in FILES:
        (tmp_path / file).write_text("{")
    if trouble == "no extra":
        monkeypatch.setitem(sys.modules, "agent.knowledge.encoder", None)
    else:
        pytest.importorskip("agent.knowledge.encoder")
    with capture_logs() as logs:
        results = [Memory(path, Meaning(name)).search("peanut") for _ in range(2)]
    assert [[entry.text for entry in result] for result in results] == [[FACTS[1]]] * 2
    assert [line["log_level"] for line in logs] == ["warning"]
    assert ("morrow[meaning]" if trouble == "no extra" else name) in logs[0]["cause"]


def test_fetching_checks_a_folder_instead_of_downloading(tmp_path):
    pytest.importorskip("agent.knowledge.encoder")
    with pytest.raises(InputError, match=r"config\.json"):
        fetch_model(str(tmp_path))
