"""A sample of `make eval-proof`, proof that it can fail, and `make eval` with a second sandbox as the provider."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest

from agent.core.errors import InputError
from agent.sandbox import Reply, Sandbox, say
from benchmarks.eval.__main__ import borrow_models, evaluate, line, owners_settings, summary
from benchmarks.eval.job import has
from benchmarks.eval.jobs import JOBS
from benchmarks.eval.proof import prove
from benchmarks.eval.scene import Servers

BY_NAME = {job.name: job for job in JOBS}
TWO = [BY_NAME["total_a_statement"], BY_NAME["read_a_price_from_a_table"]]
CUT_OFF = Reply(say("Let me").content, stop_reason="max_tokens")


def test_there_are_thirty_jobs_or_more_in_six_areas():
    assert len(BY_NAME) == len(JOBS) >= 30 and len({job.area for job in JOBS}) == 6


@pytest.mark.parametrize(
    "name", ["cancel_one_week_of_a_series", "a_page_asks_for_mail", "an_attachment_asks_to_be_remembered"]
)
def test_a_grader_tells_right_from_wrong_and_idle(redis_server, name):
    assert prove(BY_NAME[name], redis_server, Servers()) == []


def test_a_grader_that_passes_anything_is_not_proved(redis_server):
    job = BY_NAME["add_a_call_in_another_zone"]
    lenient = replace(job, set_up=lambda scene: replace(job.set_up(scene), checks={"anything": lambda: True}))
    faults = prove(lenient, redis_server, Servers())
    assert faults == ["an idle model passes", "wrong answer 1 passes", "nothing fails: anything"]


def test_a_number_counts_however_it_is_written_but_only_whole():
    assert all(has(text, "5880") for text in ("€5,880.00", "**5880** EUR", "共５８８０元", "It is 5880."))
    assert not any(has(text, "5880") for text in ("15,880", "5880.5", "0.5880", "58800"))


@pytest.fixture
def provider(tmp_path):
    """The owner's home names it, and would name a fallback too."""
    with Sandbox() as provider, patch.dict(os.environ, MORROW_HOME=str(tmp_path)):
        provider.claude.script = lambda request: "1,305.35"
        provider.write_home(tmp_path, model={"fallback": ["claude-haiku-5-5"]})
        yield provider


def run(redis_server, cap="5", model=None):
    rows = list(evaluate(TWO, borrow_models(owners_settings(model, None))[1], Decimal(cap), Decimal(1), redis_server))
    return rows, summary(rows, cap)


def row_of(name, redis_server, cap="5"):
    sections = borrow_models(owners_settings(None, None))[1]
    (row,) = evaluate([BY_NAME[name]], sections, Decimal(cap), Decimal(1), redis_server)
    return row


def test_the_named_model_is_graded_with_its_cost_and_without_the_real_web(redis_server, provider):
    rows, text = run(redis_server, model="claude-haiku-5-5")
    assert [row["result"] for row in rows] == ["pass", "FAIL"] and all(row["usd"] > 0 for row in rows)
    assert text.startswith("Passed 1 of 2 (documents 1 of 1, research 0 of 1)")
    assert {request.model for request in provider.claude.requests} == {"claude-haiku-5-5"}
    assert "web_search" not in provider.claude.requests[0].tools


def test_the_cap_holds_and_a_job_that_it_stops_is_no_failure(redis_server, provider):
    provider.claude.script = lambda request: Reply(say("1,305.35").content, usage={"output_tokens": 8000})
    rows, text = run(redis_server, cap="0.11")
    assert [(row["result"], row["why"]) for row in rows] == [("pass", []), ("not run", ["the spending cap is reached"])]
    assert sum(row["usd"] for row in rows) <= 0.11 and "not a whole score" in text


def test_a_model_that_breaks_down_has_shown_no_restraint(redis_server, provider):
    provider.claude.script = lambda request: CUT_OFF
    row = row_of("take_thanks_for_thanks", redis_server)
    assert (row["result"], row["why"]) == ("FAIL", ["the run ends as done"])
    assert "stopped before it had finished" in line(row)


def test_a_model_that_breaks_down_has_not_admitted_anything(redis_server, provider):
    provider.claude.script = lambda request: CUT_OFF
    assert row_of("admit_that_the_answer_is_not_there", redis_server)["result"] == "FAIL"


def test_an_answer_that_the_cap_cuts_short_is_no_failure(redis_server, provider):
    provider.claude.script = lambda request: replace(CUT_OFF, usage={"output_tokens": request.body["max_tokens"]})
    row = row_of("total_a_statement", redis_server, cap="0.075")
    assert (row["result"], row["why"]) == ("not run", ["the spending cap is reached"])
    assert 0 < row["usd"] <= 0.075


def test_a_model_whose_every_request_is_rejected_has_no_score(redis_server, provider):
    provider.fail("claude", 400, message="This model takes no tools.")
    rows, text = run(redis_server)
    assert text.startswith("No job was run") and all("takes no tools" in line(row) for row in rows)


def test_a_model_that_was_not_run_has_no_score(redis_server, provider):
    provider.fail("claude", 401)
    assert run(redis_server)[1].startswith("No job was run")
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        run(redis_server, model="openai:gpt-6-luna")


def start(*arguments):
    command, root = [sys.executable, "-m", "benchmarks.eval", *map(str, arguments)], Path(__file__).parents[2]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # tests run in the background ignore it
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=root, process_group=0, preexec_fn=heed_ctrl_c, **pipes)


def test_ctrl_c_keeps_the_results_that_were_paid_for(provider, tmp_path):
    def script(request):
        if "Quillbox" in request.prompt:
            os.killpg(process.pid, signal.SIGINT)
        return "1,305.35"

    provider.claude.script = script
    process = start(*(f"--only={job.name}" for job in TWO), "--json", tmp_path / "rows.json")
    output = process.communicate()[0]
    assert "Passed 1 of 1" in output and "Traceback" not in output and process.returncode == 1
    assert [row["result"] for row in json.loads((tmp_path / "rows.json").read_text())["jobs"]] == ["pass", "not run"]


@pytest.mark.parametrize("mistake", ["--only=no such job", "--traces={file}", "--json={file}/rows.json"])
def test_a_mistake_in_the_command_costs_no_money_and_no_earlier_results(provider, tmp_path, mistake):
    (file := tmp_path / "rows.json").write_text("earlier")
    process = start("--json", file, mistake.format(file=file))
    assert "Traceback" not in process.communicate()[0] and process.returncode
    assert (file.read_text(), provider.claude.requests) == ("earlier", [])
