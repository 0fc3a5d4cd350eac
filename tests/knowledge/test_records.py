import multiprocessing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agent.core.errors import InputError
from agent.knowledge.markup import block_remote_content
from agent.knowledge.records import Records, Row, trace_name
from agent.knowledge.vault import Vault

WHEN = datetime(2027, 1, 4, 17, tzinfo=UTC)  # Already the 5th in Shanghai.
ROW = Row("task:a:2027-01-04T17:00:00Z", WHEN, "早报", "task", 1200, "done", "", "", "")
IMAGE = "![x](https://example.com/x.png)"


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path, ZoneInfo("Asia/Shanghai"))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "morrow/log/2027-01-05.md"


def rendered(text):
    return BeautifulSoup(MarkdownIt().enable("table").render(text), "html.parser")


def table(log):
    return [[cell.text.strip() for cell in row(["th", "td"])] for row in rendered(log.read_text())("tr")]


def test_a_row_has_the_seven_columns_and_links_to_the_answer(records, log):
    path = records.write_answer(ROW.run_id, "早报", "The whole answer", WHEN)
    records.write_row(replace(ROW, answer_path=path, sensor="timer set"))
    assert table(log) == [
        ["timestamp", "task_summary", "trigger_type", "duration_ms", "result", "error", "sensor"],
        ["2027-01-05T01:00:00+08:00", "早报", "task", "1200", "done", "", "timer set"],
    ]
    assert (log.parent / rendered(log.read_text()).a["href"]).read_text() == "# 早报\n\nThe whole answer\n"
    assert Vault(records.root).read(path).exposed


@pytest.mark.parametrize("title", ["a | b", "a\\|b\\", "a\r\nb\u2028c", "<b>a</b> <!--", IMAGE, "`a|b` 5%% &amp;"])
def test_a_title_or_error_stays_text(records, log, title):
    for _ in range(2):
        records.write_row(replace(ROW, title=title, error=title))
    shown = " ".join(title.split())
    assert [row[1:] for row in table(log)[1:]] == [[shown, "task", "1200", "done", shown, ""]]


def test_writing_again_replaces_the_row_in_its_place(records, log):
    assert not records.has_row(ROW.run_id, WHEN)
    records.write_row(ROW)
    records.write_row(replace(ROW, run_id="other", outcome="missed"))
    records.write_row(replace(ROW, outcome="failed"))
    assert [row[4] for row in table(log)[1:]] == ["failed", "missed"]
    assert records.has_row(ROW.run_id, WHEN)


@pytest.mark.parametrize("lost", [3, 30, 40, 50])
def test_a_torn_last_line_is_mended_and_its_run_can_be_logged_again(records, log, lost):
    records.write_row(ROW)
    log.write_bytes(log.read_bytes()[:-lost])
    assert not records.has_row(ROW.run_id, WHEN)
    records.write_row(ROW)
    assert [line.count("|") for line in log.read_text().splitlines()] == [8] * 4
    assert table(log)[-1][1:5] == ["早报", "task", "1200", "done"]


def test_a_deleted_header_returns_and_the_owners_remarks_stay(records, log):
    records.write_row(ROW)
    log.write_text(f"\ufeffAbove\n{log.read_text().splitlines()[2]}\nBelow", newline="\r\n")
    records.write_row(replace(ROW, run_id="other"))
    assert [row[1] for row in table(log)] == ["task_summary", "早报", "早报"]
    assert [paragraph.text for paragraph in rendered(log.read_text())("p")] == ["Above", "Below"]


def test_processes_that_log_together_lose_no_row(records, log):
    def work(name):
        for number in range(10):
            records.write_row(replace(ROW, run_id=f"{name}{number}"))

    children = [multiprocessing.get_context("fork").Process(target=work, args=(name,)) for name in "abc"]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert len(table(log)) == 31


def test_each_run_has_one_answer_under_a_safe_name(records, tmp_path):
    ids = ["mail:a/b", "mail:a:b", "mail:A:b", "../../x", "长" * 500]
    paths = {records.write_answer(id, title, "text", WHEN) for id in ids for title in ("One", "Two")}
    assert len(paths) == len(list((tmp_path / "morrow/answers/2027-01-05").iterdir())) == len(ids)


def test_traces_come_back_in_tree_order_and_link_by_name(records):
    for clone in ("0.10", "0", "0.2", "0.2.1"):
        path = records.write_trace(ROW.run_id, WHEN, clone, f"trace {clone}")
        assert path.endswith(f"/{trace_name(clone)}.md")
    assert list(records.read_traces(ROW.run_id, WHEN).items()) == [
        (c, f"trace {c}") for c in ("0", "0.2", "0.2.1", "0.10")
    ]
    assert records.read_traces("other", WHEN) == {}
    with pytest.raises(InputError):
        records.write_trace(ROW.run_id, WHEN, "../0", "")


def test_pruning_takes_only_old_traces(records):
    days = [WHEN - timedelta(days=age) for age in (31, 30, 0)]
    for day in days:
        records.write_trace("run", day, "0", "trace")
    answer = records.write_answer("run", "Title", "text", days[0])
    assert records.prune_traces(WHEN, 30) == 1
    assert [bool(records.read_traces("run", day)) for day in days] == [False, True, True]
    assert (records.root / answer).exists()


def test_answers_and_traces_load_nothing_but_keep_links_and_code(records):
    text = f'{IMAGE}\n<iframe src="https://example.com">\n\n```html\n<img src="a.png">\n```\n```mermaid\nA\n```'
    for path in (records.write_answer("run", IMAGE, text, WHEN), records.write_trace("run", WHEN, "0", text)):
        page = rendered((records.root / path).read_text())
        assert page(["img", "iframe"]) == page(class_="language-mermaid") == []
        assert page.a["href"] == "https://example.com/x.png"
        assert page.code.text == '<img src="a.png">\n'


PIECES = ["```", "````", " ```", "~~~", "\n", "\n\n", "\r", "- ", "> ", "\\", "!", "`", "<!--", "-->", "</p>", "![[a]]"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, "\n```\n", "(https://example.com)", IMAGE, "<img src=x>"]), max_size=12))
@example([" ```", "\n```\n", IMAGE])
@example(["```\n", " ```\n", IMAGE])
@example(["<!--", "\n```\n", "-->\n", IMAGE])
def test_no_arrangement_of_markup_leaves_an_image(pieces):
    assert rendered(block_remote_content("".join(pieces)))("img") == []
