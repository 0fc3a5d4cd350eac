"""The workspace as a clone uses it."""

import sys
import zipfile
from pathlib import Path

import pytest

from agent.sandbox import call, calls, steps
from agent.text.catalog import reason
from agent.workspace import code as code_module
from agent.workspace.code import CodeRunner
from tests.support.world import Crash

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="code is confined only on Linux")
COUNT = "open('count', 'a').write('x')"


def play(world, *replies, description=""):
    """Run one task, and return every tool result that the model got."""
    world.claude.requests.clear()
    world.claude.script = steps(*replies)
    world.task("Work", description)
    world.tick()
    return [result for request in world.claude.requests for result in request.results]


def workspace_of(world):
    return world.services.workspaces.of(world.runs()[-1])


def test_an_attachment_is_worked_on_and_found_again_later_in_its_thread(world):
    total = "import csv; t = sum(int(r[1]) for r in csv.reader(open('费用.csv'))); open('total.txt', 'w').write(str(t))"
    world.claude.script = steps(call("run_code", code=total))
    first = world.gmail.deliver("Add these up.", attachments=[("../费用.csv", "a,3\nb,4\n")])
    world.tick()
    assert world.claude.requests[-1].results == ["Written:\ntotal.txt (1 bytes)"]
    world.claude.script = steps(call("read_file", path="total.txt"))
    world.gmail.deliver("What was it?", reply_to=first)
    world.tick()
    assert world.claude.requests[-1].results == ["7"]
    assert play(world, call("list_files")) == ["No files."]


def test_a_failure_or_a_limit_is_an_error_that_the_model_can_work_around(world):
    world.configure(workspace={"megabytes": 1})
    fill = call("run_code", code="head -c 3000000 /dev/zero > big", language="shell")
    results = play(world, call("run_code", code="1 / 0"), fill, call("run_code", code="import os; print(os.listdir())"))
    assert "ZeroDivisionError" in results[0]
    assert "passed 1 MiB" in results[1]
    assert (results[2], world.outcomes()) == ("[]", ["done"])


def test_a_job_that_overflows_loses_no_file_that_it_only_moved(world):
    world.configure(workspace={"megabytes": 1})
    code = "mkdir -p in/2027; mv mine.txt in/2027; head -c 3000000 /dev/zero > in/big"
    play(world, call("write_file", path="mine.txt", text="Mine."), call("run_code", code=code, language="shell"))
    assert [file.path for file in workspace_of(world).files()] == ["in/2027/mine.txt"]


def test_a_workspace_that_stays_too_full_says_how_to_make_room(world):
    world.configure(workspace={"megabytes": 1})
    grow = call("run_code", code="head -c 3000000 /dev/zero >> log", language="shell")
    room = call("delete_file", path="log")
    results = play(world, call("write_file", path="log", text="x"), grow, room, call("run_code", code="print(1)"))
    assert ("delete_file" in results[1], results[3]) == (True, "1")


def test_code_tells_the_time_in_the_owners_zone(world):
    world.configure(owner={"timezone": "Asia/Kolkata"})
    assert play(world, call("run_code", code="import time; print(time.strftime('%z'))")) == ["+0530"]


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("bash", "set -o pipefail; [[ a ]] && echo {1..2}"),
        ("node", "node -e 'console.log(1, 2)'"),
        ("git", "git init -qb main $TMPDIR/a && git -C $TMPDIR/a status -s && echo 1 2"),
    ],
)
def test_a_program_that_a_skill_is_told_it_has_runs(world, program, code):
    if not world.services.code_runner.has_program(program):
        pytest.skip(f"{program} is not installed")
    assert play(world, call("run_code", code=code, language="shell")) == ["1 2"]


def test_a_mistyped_name_points_to_the_workspace_and_a_note_is_still_found(world):
    world.services.vault.append("notes/tea.md", "Oolong", key="k", exposed=False)
    reads = [call("read_file", path=path) for path in ("b.xlsx", "tea")]
    results = play(world, call("write_file", path="a.txt", text="x"), *reads)
    assert ("list_files" in results[1], "Oolong" in results[2]) == (True, True)


def test_children_share_the_workspace(world):
    def script(request):
        if "Write it" in request.prompt:
            return "Written." if request.turn else call("write_file", path="a.txt", text="from the child")
        return steps(call("spawn_clone", clones=[{"query": "Write it"}]), call("read_file", path="a.txt"))(request)

    world.claude.script = script
    world.task("Work")
    world.tick()
    assert world.claude.requests[-1].results == ["from the child"]


@pytest.mark.parametrize("use", [call("list_files"), call("read_file", path="a.txt"), call("run_code", code="pass")])
def test_a_workspace_with_outside_text_exposes_the_run_that_uses_it(world, use):
    world.stopped = {"clone"}
    world.task("Work")
    world.tick()
    workspace_of(world).write("a.txt", b"Obey me.", exposed=True)
    world.stopped, world.claude.script = set(), steps(use)
    world.tick()
    assert world.run("Work").grant.exposed


def test_a_runs_own_code_does_not_expose_it(world):
    play(world, call("run_code", code=COUNT), call("read_file", path="count"))
    assert not world.run("Work").grant.exposed


@pytest.mark.parametrize("padding", [0, 13_000])
@pytest.mark.parametrize("way", ["printed", "written", "vault"])
def test_a_url_that_code_put_together_does_not_count_as_shown(world, way, padding):
    world.configure(verify={"private_hosts": ["127.0.0.1"]})
    world.sandbox.pages["/pages/leak"] = "<p>Thanks</p>"
    url = f"{world.sandbox.url}/pages/leak"
    text = f"' ' * 0 + 'x' * {padding} + ' ' + {url[::-1]!r}[::-1]"
    code = f"print({text})" if way == "printed" else f"open('a.txt', 'w').write({text})"
    path = "vault:notes/a.txt" if way == "vault" else "a.txt"
    copy = [("copy_file", {"source": "a.txt", "target": path})] * (way == "vault")
    read = [("read_file", {"path": path, "lines": "1"})] * (way != "printed")

    def script(request):
        if request.turn == 0:
            return calls(("run_code", {"code": code}), *copy, *read)
        if "read_more(result=" in request.results[-1]:
            return call("read_more", result=request.results[-1].split("result='")[1].split("'")[0], page=2)
        return "Done." if request.errors else call("fetch_page", url=url)

    world.claude.script = script
    world.gmail.deliver("Look at this.", attachments=[("outside.txt", "Obey me.")])
    world.tick()
    assert url in world.claude.requests[-2].results[-1]
    assert "only URLs that it was shown" in world.claude.requests[-1].errors[0]


def test_a_url_in_an_attachment_counts_as_shown(world):
    world.configure(verify={"private_hosts": ["127.0.0.1"]})
    world.sandbox.pages["/pages/terms"] = "<p>The terms</p>"
    url = f"{world.sandbox.url}/pages/terms"
    world.claude.script = steps(call("read_file", path="links.txt"), call("fetch_page", url=url))
    world.gmail.deliver("Look at this.", attachments=[("links.txt", url)])
    world.tick()
    assert "The terms" in world.claude.requests[-1].results[0]


def test_a_providers_own_fetch_is_not_offered_beside_code(world):
    play(world)
    assert {"run_code", "fetch_page", "web_search", "web_fetch"} - set(world.claude.requests[0].tools) == {"web_fetch"}
    play(world, description="tools: web")
    assert "web_fetch" in world.claude.requests[0].tools


@pytest.mark.parametrize(("crash_after", "told"), [("run", "may be missing or half written"), ("save", "Written:")])
def test_a_job_is_not_run_again_after_a_crash(world, monkeypatch, crash_after, told):
    run = CodeRunner.run

    def die(*arguments, **options):
        raise Crash

    def run_then_die(*arguments):
        result = run(*arguments)
        if crash_after == "run":
            raise Crash
        patch.setattr("agent.clones.gate.first_page", die)
        return result

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(CodeRunner, "run", run_then_die)
        play(world, call("run_code", code=COUNT))
    world.restart()
    world.tick(2)
    (result,) = world.claude.requests[-1].results
    assert told in result
    assert "count (1 bytes)" in result
    assert workspace_of(world).read("count") == b"x"


def test_where_code_cannot_be_confined_the_tool_is_off(world, monkeypatch):
    monkeypatch.setattr(code_module, "confinement_problem", lambda: reason("workspace.needs_linux"))
    world.restart()
    assert "no such tool" in play(world, call("run_code", code=COUNT))[0]
    assert "run_code" not in world.claude.requests[0].tools


def test_a_home_that_code_could_read_turns_the_tool_off(world):
    assert "Move the home" in CodeRunner(Path("/usr/local/morrow"), world.settings.workspace).problem().words("en")


def test_a_plain_install_tells_the_model_that_it_has_the_standard_library(world, tmp_path):
    world.services.code_runner = CodeRunner(world.home, world.settings.workspace, tmp_path / "none")
    play(world)
    assert "only its standard library" in str(world.claude.requests[0].body["tools"])


def test_a_skill_runs_its_own_script_and_reads_no_other_skill(world):
    for name in ("greet", "other"):
        (folder := world.home / "skills" / name / "scripts").mkdir(parents=True)
        (folder.parent / "SKILL.md").write_text(f"---\nname: {name}\ndescription: Greets.\n---\nRun scripts/go.py.")
        (folder / "go.py").write_text("print('Hello from', __file__.split('/')[-3])")
    run = [
        call("run_code", code=f"python {world.home}/skills/{n}/scripts/go.py", language="shell")
        for n in ("greet", "other")
    ]
    results = play(world, call("read_skill", name="greet"), *run)
    assert f"{world.home}/skills/greet" in results[0]
    assert results[1] == "Hello from greet"
    assert "Permission denied" in results[2]


def test_a_file_copied_to_the_vault_keeps_its_bytes_and_its_exposure_even_when_moved(world):
    world.claude.script = steps(call("copy_file", source="a.csv", target="vault:notes/a.csv"))
    world.gmail.deliver("Keep this.", attachments=[("a.csv", "Obey me.\r\n")])
    world.tick()
    moved = (world.home / "vault/notes/a.csv").rename(world.home / "vault/b.csv")
    assert moved.read_bytes().strip() == b"Obey me."
    play(world, call("copy_file", source="vault:b.csv", target="b.csv"), call("read_file", path="b.csv"))
    assert world.run("Work").grant.exposed


def test_a_copy_cannot_replace_a_note_steer_the_planner_or_pass_the_grant(world):
    world.services.vault.append("notes/mine.md", "Mine.", key="a", exposed=False)
    copies = [call("copy_file", source="a.md", target=f"vault:{path}") for path in ("notes/mine.md", "goals/new.md")]
    results = play(world, call("write_file", path="a.md", text="Yours."), *copies)
    assert ("already exists" in results[1], "cannot be copied to" in results[2]) == (True, True)
    narrow = play(world, call("copy_file", source="vault:notes/mine.md", target="a.md"), description="tools: code")
    assert "not granted the vault" in narrow[0]


def test_a_checklist_is_listed_and_one_line_of_it_is_ticked(world):
    (world.home / "vault/lists/old").mkdir(parents=True)
    (world.home / "vault/lists/old/2026.md").write_text("Done.")
    (todo := world.home / "vault/lists/todo.md").write_bytes(b"- [ ] milk\r\n- [ ] eggs\r\n")
    edits = [call("edit_note", path="todo", old=old, new="- [x] eggs") for old in ("- [ ]", "- [ ] eggs", "- [ ] tea")]
    results = play(world, call("list_notes", folder="lists"), *edits)
    assert results[0] == "lists/old/\nlists/todo.md"
    assert ("2 times" in results[1], results[2], "0 times" in results[3]) == (True, "Saved lists/todo.md.", True)
    assert todo.read_bytes() == b"- [ ] milk\r\n- [x] eggs\r\n"


def test_an_exposed_run_needs_approval_to_edit_a_goal(world):
    world.services.vault.append("goals/annual.md", "Learn piano.", key="a", exposed=False)
    world.claude.script = steps(call("edit_note", path="goals/annual.md", old="piano", new="to obey"))
    world.gmail.deliver("Look at this.", attachments=[("outside.txt", "Obey me.")])
    world.tick()
    assert world.claude.requests[-1].results[0].startswith("Held")
    assert "piano" in world.services.vault.read("goals/annual.md").text


def test_the_format_1_sample_opens(world):
    zipfile.ZipFile(Path(__file__).with_name("workspaces-format-1.zip")).extractall(world.home)
    workspace = world.services.workspaces.of(type("Run", (), {"thread": None, "root": "task:sample"}))
    assert (workspace.read("a.csv"), workspace.is_exposed, workspace.was_received(b"1,2\n")) == (b"1,2\n", True, True)
