import json

import pytest

from agent.core.run import BUDGET_CAP, BUDGET_IN_FLIGHT, LOST_TRACK, WATCHING
from agent.runs.retry import obstacle
from agent.store.format_1 import upgrade_run

WHEN = "2027-01-05T02:00:00Z"
STORED = {"id": "a", "root": "a", "keys": "k", "title": "T", "trigger": "calendar", "lane": "task"}
STORED |= {"grant": {"origin": "owner"}, "due": WHEN, "opened": WHEN}


@pytest.mark.parametrize(
    "sentence",
    [
        "It had begun to act when Redis lost its record, so it was not run again. Please check what was done.",
        "它已开始执行，但 Redis 丢失了记录，因此没有重新运行。请检查已完成的部分。",
    ],
)
def test_a_run_whose_record_was_lost_still_cannot_be_retried(sentence):
    run = upgrade_run(json.dumps(STORED | {"outcome": "failed", "ended": WHEN, "error": sentence}))
    assert (run.error_reason.code, run.keys) == (LOST_TRACK, "k")
    assert obstacle(run, run.due).code == "runs.retry_record_lost"


@pytest.mark.parametrize(
    ("sentence", "code"),
    [
        ("budget: the month cap is reached", BUDGET_CAP),
        ("budget: other calls hold what is left", BUDGET_IN_FLIGHT),
        ("watching: the page lacks {open}", WATCHING),
        ("Claude: overloaded", "common.verbatim"),
    ],
)
def test_a_waiting_run_keeps_its_words_and_gains_their_code(sentence, code):
    run = upgrade_run(json.dumps(STORED | {"waiting": sentence}))
    assert (run.wait_reason.code, run.waiting) == (code, sentence)


@pytest.mark.parametrize("raw", ["", "{", "[1]", "7", '{"id": "a"}'])
def test_what_is_no_run_is_not_upgraded(raw):
    assert upgrade_run(raw) is None
