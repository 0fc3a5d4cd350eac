import multiprocessing
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent.core.database import copy_database
from agent.core.errors import InputError
from agent.knowledge.memory import TEXT_LIMIT, Entry, Memory
from agent.knowledge.todos import looks_like_todo

NOW = datetime(2027, 1, 5, 9, tzinfo=UTC)
CYCLING = "主人每周六早上在上海骑行"


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path / "memory.db")


def add(memory, text, **options):
    return memory.add(text, **{"source": "owner", "now": NOW, **options})


def found(memory, query, **options):
    return [entry.text for entry in memory.search(query, **options)]


@pytest.mark.parametrize("query", ["骑行", "上海", "我周末在哪里骑行？", "海"])
def test_chinese_is_recalled_in_a_later_run(memory, query):
    add(memory, CYCLING)
    add(memory, "主人的母亲在楼上住")
    assert found(Memory(memory.path), query) == [CYCLING]


def test_a_word_of_one_character_is_found_inside_a_question(memory):
    add(memory, "主人养了一只猫")
    assert found(memory, "我的猫叫什么？") == ["主人养了一只猫"]


@pytest.mark.parametrize("query", ["cycles", "CAFE", "ｃｙｃｌｉｎｇ", 'NEAR("cycled" OR *'])
def test_english_is_found_in_other_forms_and_a_query_is_never_syntax(memory, query):
    add(memory, "Goes cycling to the café")
    assert found(memory, query) == ["Goes cycling to the café"]


@pytest.mark.parametrize("query", ["", "?!", "what is the", "我的是什么？"])
def test_stop_words_alone_match_nothing(memory, query):
    add(memory, "What is the best tea? 我的是什么茶")
    assert found(memory, query) == []


def test_a_whole_mail_finds_what_its_last_line_is_about(memory):
    add(memory, "The dentist is on Linden Street")
    for number in range(8):
        add(memory, f"Project {'x' * (number + 1)} is late")
    mail = "About the project. " + " ".join(f"filler{number}" for number in range(600)) + " Where is my dentist?"
    assert found(memory, mail)[0] == "The dentist is on Linden Street"


def test_very_common_words_are_used_only_when_rare_ones_find_too_little(memory, monkeypatch):
    monkeypatch.setattr("agent.knowledge.memory.COMMON", 3)
    for text in ("jasmine tea", "green tea", "black tea", "white tea"):
        add(memory, text)
    assert found(memory, "tea jasmine", limit=1) == ["jasmine tea"]
    assert len(found(memory, "tea jasmine")) == 4


def test_exposed_entries_can_be_left_out_and_do_not_use_up_the_limit(memory):
    add(memory, "Likes green tea in the afternoon")
    add(memory, "tea tea", exposed=True)
    assert found(memory, "tea", limit=1) == ["tea tea"]
    assert found(memory, "tea", limit=1, exposed=False) == ["Likes green tea in the afternoon"]


def test_the_same_text_is_kept_once_and_only_ever_gains_trust(memory):
    first = add(memory, "Likes tea", exposed=True, source="a page")
    assert add(memory, " Likes  tea\n") == Entry(first.id, "Likes tea", NOW, "owner", False)
    assert not add(memory, "Likes tea", exposed=True).exposed
    assert len(memory.recent(10)) == 1


def test_a_key_never_adds_twice_even_after_its_entry_is_forgotten(memory):
    entry = add(memory, "Likes tea", key="k")
    assert add(memory, "Other words", key="k") == entry
    assert memory.forget(entry.id)
    assert add(memory, "Likes tea", key="k").id == entry.id
    assert memory.recent(10) == memory.search("tea") == []
    assert not memory.forget(entry.id)
    assert add(memory, "Likes coffee").id != entry.id


def test_a_correction_replaces_the_entry_and_can_be_repeated(memory):
    old = add(memory, "Lives in Leeds")
    new = add(memory, "Lives in York", replaces=old.id, key="k")
    assert add(memory, "Lives in York", replaces=old.id, key="k") == new
    assert add(memory, "Lives in York", replaces=new.id) == new
    assert memory.search("lives") == [new]
    assert memory.get(old.id) is None


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [(" ", {}, "some text"), ("x" * (TEXT_LIMIT + 1), {}, "at most"), ("A fact", {"replaces": 10**30}, "no memory")],
    ids=["empty", "long", "unknown id"],
)
def test_a_bad_entry_is_refused_with_its_cause(memory, text, options, cause):
    with pytest.raises(InputError, match=cause):
        add(memory, text, **options)
    assert memory.recent(1) == []


@settings(derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.text(st.characters()))
def test_any_text_can_be_kept_and_searched_for(memory, text):
    entry = add(memory, f"anchor {text}")
    assert entry in memory.search(f"{text} anchor", limit=100)


def test_threads_and_forks_share_a_new_file_and_lose_nothing(memory):
    def work(name):
        for number in range(5):
            add(memory, f"{name} {number}")
            add(memory, f"shared {number} from {name}", key=f"shared {number}")

    forks = [multiprocessing.get_context("fork").Process(target=work, args=(name,)) for name in "ab"]
    for fork in forks:
        fork.start()
    with ThreadPoolExecutor() as threads:
        list(threads.map(work, "cd"))
    for fork in forks:
        fork.join()
    assert [fork.exitcode for fork in forks] == [0, 0]
    assert len(memory.recent(100)) == 25


def test_a_copy_knows_the_same_and_is_as_private(memory, tmp_path):
    entry = add(memory, CYCLING)
    copy = tmp_path / "copy.db"
    copy_database(memory.path, copy)
    assert Memory(copy).search("骑行") == [entry]
    assert copy.stat().st_mode & 0o777 == memory.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("statement", "cause"), [("PRAGMA user_version = 2", "upgrade Morrow"), ("CREATE TABLE t (x)", "another program")]
)
def test_a_newer_or_foreign_database_is_refused_and_left_alone(memory, statement, cause):
    with closing(sqlite3.connect(memory.path)) as database:
        database.execute(statement)
    before = memory.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        add(memory, "A fact")
    assert memory.path.read_bytes() == before


@pytest.mark.parametrize("damage", [lambda data: b"not a database" * 99, lambda data: data[:5000]])
def test_a_damaged_file_is_named_and_left_alone(memory, damage):
    add(memory, "A fact")
    memory.path.write_bytes(damaged := damage(memory.path.read_bytes()))
    with pytest.raises(InputError, match=r"memory\.db is damaged"):
        add(memory, "Another")
    assert memory.path.read_bytes() == damaged


def test_a_file_of_format_1_opens(memory):
    """The sample is never made again: every later release must open this very file."""
    shutil.copy(Path(__file__).with_name("memory-format-1.sqlite"), memory.path)
    assert memory.search("骑行") == [Entry(1, CYCLING, NOW, "owner", False)]
    assert memory.search("closing") == [Entry(2, "The pool closes at nine", NOW, "a web page", True)]
    add(memory, "Forgotten", key="forgotten")
    assert [entry.id for entry in memory.recent(10)] == [2, 1]
    assert add(memory, "New").id == 4


@pytest.mark.parametrize(
    "text",
    [
        "Remind me to call Bob tomorrow",
        "TODO: renew the passport",
        "- [ ] buy milk",
        "Don’t forget to pay the rent",
        "Call the dentist on Friday",
        "The owner needs to send the report by 5pm",
        "明天记得给妈妈打电话",
        "提醒我交房租",
        "待办：续签护照",
        "下周三要去银行",
    ],
)
def test_a_to_do_is_recognised(text):
    assert looks_like_todo(text)


@pytest.mark.parametrize(
    "text",
    [
        CYCLING,
        "The owner calls her mother every Sunday",
        "Prefers to be reminded a day ahead",
        "Uses Todoist at work",
        "Todoist is her task app",
        "Remember that Bob is allergic to nuts",
        "Remember to always answer in Chinese",
        "Book club is on Friday",
        "The owner needs to avoid gluten",
        "The owner said today that she moved to York",
        "主人喜欢提前一天收到提醒",
        "主人的生日是3月14日",
        "主人住在5号楼，进门需要刷卡",
    ],
)
def test_a_fact_habit_or_preference_is_not_a_to_do(text):
    assert not looks_like_todo(text)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("주인은 서울에서 자전거를 탄다", "서울"),
        ("주인은 서울에서 자전거를 탄다", "자전거는 어디에?"),
        ("집에 고양이가 있다", "집"),
        ("집에 고양이가 있다", "고양이"),
        ("Катается на велосипеде", "велосипед"),
        ("ชอบดื่มกาแฟตอนเช้า", "กาแฟ"),
    ],
)
def test_a_word_is_found_inside_its_longer_form(memory, text, query):
    add(memory, text)
    add(memory, "집중해서 부산의 책을 읽는다")
    assert found(memory, query) == [text]
