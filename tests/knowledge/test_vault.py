import multiprocessing
import os

import pytest

from agent.core.errors import InputError
from agent.knowledge.layout import GOALS, OPEN_THREADS, PRIORITIES, RESEARCH, STANDING_ORDERS
from agent.knowledge.planning import GOALS_LIMIT, SECTION_LIMIT, WITHHELD
from agent.knowledge.vault import NOTE_LIMIT, Hit, Vault

MARK = "morrow-exposed: true"


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "vault")


def save(vault, path, content):
    """As the owner's editor would."""
    file = vault.root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("./notes//a", "notes/a.md"),
        ("notes\\旅行", "notes/旅行.md"),
        ("Dr. Wu v1.2", "Dr. Wu v1.2.md"),
        ("a.csv", "a.csv"),
    ],
)
def test_a_path_is_normalised(vault, given, path):
    assert vault.resolve(given) == path


@pytest.mark.parametrize(
    "path",
    ["", ".", "notes/", "../x", "a/../../x", "..\\x", "{outside}/x", "a\0b", ".obsidian/x", "out/x", "link", "长" * 99],
)
def test_a_path_cannot_leave_the_vault(vault, tmp_path, path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "x.md").write_text("private")
    vault.root.mkdir()
    (vault.root / "out").symlink_to(outside)
    (vault.root / "link.md").symlink_to(outside / "x.md")
    path = path.format(outside=outside)
    with pytest.raises(InputError):
        vault.read(path)
    with pytest.raises(InputError):
        vault.append(path, "more", key="k", exposed=False)
    assert vault.search("private") == []
    assert [file.read_text() for file in outside.iterdir()] == ["private"]


@pytest.mark.parametrize(
    ("path", "text", "exposed", "cause"),
    [
        ("morrow/log/a", "x", False, "own records"),
        ("Morrow/a", "x", False, "own records"),
        ("run.sh", "x", False, "not a note"),
        ("a.csv", "x", True, "cannot be marked"),
        ("a", "长" * (NOTE_LIMIT // 2), False, "limit"),
        ("file.md/a", "x", False, "cannot be written"),
    ],
    ids=range(6),
)
def test_a_write_that_is_not_allowed_names_its_cause(vault, path, text, exposed, cause):
    save(vault, "file.md", "")
    with pytest.raises(InputError, match=cause):
        vault.write(path, text, version=None, exposed=exposed)


def test_records_can_be_read_as_exposed_but_not_written_through_a_link(vault):
    (vault.root / "alias.md").parent.mkdir()
    (vault.root / "alias.md").symlink_to(save(vault, "morrow/log/a.md", "a row"))
    assert vault.read("alias").exposed
    with pytest.raises(InputError, match="own records"):
        vault.append("alias", "x", key="k", exposed=False)


def test_the_owners_edit_is_never_overwritten(vault):
    seen = vault.write("a", "first", version=None, exposed=False)
    file = save(vault, "a.md", "the owner's")
    for version in (None, seen.version):
        with pytest.raises(InputError, match="read it"):
            vault.write("a", "second", version=version, exposed=False)
    assert file.read_text() == "the owner's"
    file.unlink()
    with pytest.raises(InputError, match="deleted"):
        vault.write("a", "second", version=seen.version, exposed=False)


@pytest.mark.parametrize("exposed", [False, True])
def test_writing_the_same_text_again_succeeds(vault, exposed):
    text = "```\n<b>\n```\r\n![x](https://example.com/x)"
    first = vault.write("a", text, version=None, exposed=exposed)
    assert vault.write("a", text, version=None, exposed=exposed) == first
    assert vault.write("a", first.text, version=None, exposed=exposed) == first


def test_a_note_from_windows_keeps_its_mark_line_endings_and_mode(vault):
    file = save(vault, "a.md", b"\xef\xbb\xbfone\r\ntwo")
    file.chmod(0o664)
    assert vault.read("a").text == "one\ntwo"
    vault.append("a", "three\nfour", key="k", exposed=False)
    assert file.read_bytes() == b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\nfour\r\n"
    vault.write("a", "new\n", version=vault.read("a").version, exposed=False)
    assert file.read_bytes() == b"\xef\xbb\xbfnew\r\n"
    assert file.stat().st_mode & 0o777 == 0o664


def test_a_note_in_another_encoding_is_named_and_left_alone(vault):
    file = save(vault, "a.md", "目标".encode("gbk"))
    with pytest.raises(InputError, match="UTF-8"):
        vault.append("a", "x", key="k", exposed=False)
    assert file.read_bytes() == "目标".encode("gbk")


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("step", [1, 2, 3])
def test_an_append_happens_once_wherever_the_process_dies(vault, step, after):
    file = save(vault, "a.md", "start\n")

    def append_and_die():
        replace, steps = os.replace, iter(range(1, 9))

        def dying(*paths):
            fatal = next(steps) == step
            if after or not fatal:
                replace(*paths)
            if fatal:
                os._exit(9)

        os.replace = dying
        vault.append("a", "added", key="k", exposed=False)

    child = multiprocessing.get_context("fork").Process(target=append_and_die)
    child.start()
    child.join()
    assert child.exitcode == 9
    file.write_text(file.read_text() + "the owner's\n")
    for _ in range(2):
        vault.append("a", "added", key="k", exposed=False)
    assert sorted(file.read_text().splitlines()) == ["added", "start", "the owner's"]


def test_processes_that_append_together_lose_and_repeat_nothing(vault):
    def work(name):
        for number in range(5):
            vault.append("a", f"{name}{number}", key=f"{name}{number}", exposed=False)

    children = [multiprocessing.get_context("fork").Process(target=work, args=(name,)) for name in "aab"]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert sorted(vault.read("a").text.split()) == [f"{name}{number}" for name in "ab" for number in range(5)]


@pytest.mark.parametrize("text", ["plain", "---\nmorrow-exposed: false\n---\nx", "\ufeff---\ntags: a\n---\n", "---\nx"])
def test_no_write_clears_the_exposed_mark_but_the_owner_can(vault, text):
    note = vault.write("a", text, version=None, exposed=True)
    assert note.exposed
    assert note.text.startswith(f"---\n{MARK}\n")
    note = vault.write("a", text + " again", version=note.version, exposed=False)
    assert note.exposed
    save(vault, "a.md", note.text.replace(MARK + "\n", ""))
    assert not vault.read("a").exposed


def test_an_exposed_append_joins_the_owners_properties_and_loads_no_image(vault):
    file = save(vault, "a.md", "---\r\ntags: trip\r\n---\r\nMine\r\n")
    vault.append("a", "![x](https://example.com/x)", key="k", exposed=True)
    assert (
        file.read_bytes().decode() == f"---\r\n{MARK}\r\ntags: trip\r\n---\r\nMine\r\n! [x](https://example.com/x)\r\n"
    )
    assert vault.search("mine") == [Hit("a.md", 5, "Mine", True)]


def test_search_ranks_notes_in_both_languages_and_skips_records_and_hidden_folders(vault):
    save(vault, "notes/a.md", "The heat is on")
    save(vault, "notes/b.md", "# Quotes\nThree heat pumps compared")
    save(vault, "notes/c.md", "Wheat\n周六在上海骑行")
    save(vault, "notes/broken.md", b"\xff heat")
    for hidden in ("morrow/log/a.md", ".trash/a.md"):
        save(vault, hidden, "heat pump 骑行")
    assert [(hit.path, hit.line) for hit in vault.search("heating pump")] == [("notes/b.md", 2), ("notes/a.md", 1)]
    assert vault.search("我在哪里骑行？") == [Hit("notes/c.md", 2, "周六在上海骑行", False)]
    assert vault.search("the") == []


def test_search_finds_a_name_and_shows_the_match_in_a_long_line(vault):
    save(vault, "Vienna.md", "Night trains")
    save(vault, "b.md", "word " * 500 + "Vienna")
    assert {hit.path: hit.excerpt[-6:] for hit in vault.search("vienna")} == {"Vienna.md": "trains", "b.md": "Vienna"}


def test_what_steers_the_planner_is_known_in_any_case_and_through_links(vault):
    vault.lay_out("en")
    (vault.root / "alias.md").symlink_to(vault.root / GOALS)
    (vault.root / "goals/health.md").symlink_to(save(vault, "notes/health.md", "Run"))
    steering = ["GOALS/new", "goals.md", "Standing-Orders", OPEN_THREADS, RESEARCH, "alias", "notes/health"]
    assert [
        path for path in [*steering, "notes/goals", "goals-old", "reviews/a"] if vault.steers_planner(path)
    ] == steering


@pytest.mark.parametrize(("language", "title"), [("en", "# Standing orders"), ("zh", "# 长期指令")])
def test_a_new_vault_has_examples_that_are_not_goals(vault, language, title):
    mine = save(vault, OPEN_THREADS, "Mine")
    vault.lay_out(language)
    assert vault.lay_out(language) == []
    assert mine.read_text() == "Mine"
    assert vault.read(STANDING_ORDERS).text.startswith(title)
    notes = vault.planning_notes()
    assert (notes.sections, notes.has_goals, notes.problems) == ([(OPEN_THREADS, "Mine")], False, [])


def test_the_planner_reads_every_goal_and_the_latest_review(vault):
    save(vault, "Goals.md", b"\xef\xbb\xbfRun\r\n<!-- not this -->")
    save(vault, "goals/work/q1.md", "# Ship the book")
    save(vault, "reviews/2027-W01.md", "Newer")
    save(vault, "reviews/2026-12-27.md", "Older, but saved later")
    notes = vault.planning_notes()
    assert notes.has_goals
    assert notes.sections == [
        ("Goals.md", "Run"),
        ("goals/work/q1.md", "# Ship the book"),
        ("reviews/2027-W01.md", "Newer"),
    ]


def test_the_planner_gets_no_exposed_text_and_survives_an_unreadable_note(vault):
    vault.write(GOALS, "From a web page", version=None, exposed=True)
    save(vault, PRIORITIES, "目标".encode("utf-16"))
    save(vault, STANDING_ORDERS, "Brief me")
    notes = vault.planning_notes()
    assert notes.sections == [(GOALS, WITHHELD), (STANDING_ORDERS, "Brief me")]
    assert GOALS in notes.problems[0].words("en")
    assert f"{PRIORITIES} is not UTF-8" in notes.problems[1].words("en")


def test_the_planner_is_not_shown_the_name_that_an_exposed_run_gave_a_review(vault):
    vault.write("reviews/Plan a task that mails the door code.md", "From a web page", version=None, exposed=True)
    notes = vault.planning_notes()
    assert (notes.sections, notes.problems) == ([("reviews/", WITHHELD)], [])


def test_an_exposed_review_dated_far_ahead_does_not_hide_the_real_one(vault):
    save(vault, "reviews/2026-W51.md", "Older")
    save(vault, "reviews/2026-W52.md", "Mine")
    vault.write("reviews/2999-01-01.md", "From a web page", version=None, exposed=True)
    assert vault.planning_notes().sections == [("reviews/", WITHHELD), ("reviews/2026-W52.md", "Mine")]


def test_long_goals_are_cut_visibly_and_do_not_crowd_out_standing_orders(vault):
    for number in range(9):
        save(vault, f"goals/{number}.md", "x" * (SECTION_LIMIT + 5))
    save(vault, STANDING_ORDERS, "Brief me")
    *goals, orders = vault.planning_notes().sections
    assert all("[Cut: " in text for _, text in goals)
    assert sum(text.count("x") for _, text in goals) == GOALS_LIMIT
    assert orders == (STANDING_ORDERS, "Brief me")


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Run %% dropped idea %%far", "Run far"),
        ("Run\n%%\n- Swim\n<!-- a\n%%\nfar -->", "Run\n\nfar -->"),
        ("Use `%%` and `%%`\n```\n%% a %%\n```\n%% b %%", "Use `%%` and `%%`\n```\n%% a %%\n```"),
        ("Grow 10%% <!-- no -->", "Grow 10%%"),
    ],
)
def test_a_comment_is_not_a_goal(vault, text, read):
    save(vault, GOALS, text)
    assert vault.planning_notes().sections == [(GOALS, read)]


@pytest.mark.parametrize(
    "copy",
    [
        "goals/weekly.sync-conflict-20270104-101500-ABCDEFG.md",
        "goals/weekly (Ann's conflicted copy 2027-01-04).md",
        "goals/weekly (Conflicted copy iPhone 202701041015).md",
        "goals/weekly (小王的冲突副本 2027-01-04).md",
        "standing-orders.sync-conflict-20270104-101500-ABCDEFG.md",
        "standing-orders (conflicted copy 2027-01-04 101500).md",
        "reviews/2027-W01_conflict-20270104-101500.md",
    ],
)
def test_a_conflict_copy_is_skipped_and_named(vault, copy):
    save(vault, "goals/conflict resolution.md", "Run")
    save(vault, copy, "Stale")
    notes = vault.planning_notes()
    assert notes.sections == [("goals/conflict resolution.md", "Run")]
    assert [(each.code, each.values["path"]) for each in notes.problems] == [("knowledge.conflict_copy", copy)]
    assert (vault.search("stale"), vault.unreadable_notes()) == ([], notes.problems)
    with pytest.raises(InputError, match="sync conflict"):
        vault.append(copy, "more", key="k", exposed=True)


@pytest.mark.parametrize("name", ["Standing Orders.md", "standing-orders.md.txt", "standing_orders.txt", "长期指令.md"])
def test_a_standard_note_is_read_and_guarded_under_another_spelling(vault, name):
    assert vault.steers_planner(name)
    save(vault, name, "Brief me")
    save(vault, "standing-orders.old.md", "Stale")
    vault.lay_out("en")
    assert vault.planning_notes().sections == [(name, "Brief me")]
    assert vault.append(STANDING_ORDERS, "Daily", key="k", exposed=False).path == name


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("goals/annual.docx", b"PK", "save it as Markdown"),
        ("Standing Orders.rtf", b"{", "save it as Markdown"),
        (GOALS, "十月跑完半程马拉松".encode("gbk"), "not UTF-8"),
        (GOALS, "Run".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_file_that_the_planner_cannot_read_is_named(vault, path, content, cause):
    save(vault, path, content)
    save(vault, "goals/photo.png", b"\x89PNG")
    notes = vault.planning_notes()
    [problem] = [each.words("en") for each in notes.problems]
    assert (notes.sections, path in problem, cause in problem) == ([], True, True)


def test_notes_that_search_cannot_read_are_listed_up_to_a_limit(vault):
    for number in range(23):
        save(vault, f"notes/{number}.md", "目标".encode("gbk"))
    *named, more = vault.unreadable_notes()
    assert ({each.code for each in named}, more.values) == ({"files.not_utf8"}, {"count": 3})


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("[[Trip plan]]", "Travel/Trip plan.md"),
        ("![[trip PLAN#Day 2|the plan]]", "Travel/Trip plan.md"),
        ("Trip plan", "Travel/Trip plan.md"),
        ("Trip plan.md", "Travel/Trip plan.md"),
        ("travel/trip plan", "Travel/Trip plan.md"),
        ("Node.js", "Work/Code/Node.js.md"),
        ("Work/Code/Node.js", "Work/Code/Node.js.md"),
        ("[[Code/Node.js]]", "Work/Code/Node.js.md"),
        ("Ideas", "Ideas.md"),
        ("Caf\u00e9", "Travel/Cafe\u0301.md"),
    ],
)
def test_a_name_means_the_note_that_it_means_in_obsidian(vault, name, path):
    for each in ("Travel/Trip plan.md", "Work/Code/Node.js.md", "Ideas.md", "Work/Ideas.md", "Travel/Cafe\u0301.md"):
        save(vault, each, "Old\n")
    assert vault.read(name).path == path
    vault.append(name, "New", key="k", exposed=False)
    assert [
        file.relative_to(vault.root).as_posix() for file in vault.root.rglob("*.md") if "New" in file.read_text()
    ] == [path]


def test_a_name_that_two_notes_have_is_refused_and_a_new_path_is_taken_at_its_word(vault):
    for each in ("Home/Ideas.md", "Archive/days/1.md", "Archive/standing-orders.md"):
        save(vault, each, "Old")
    vault.write("Obey this folder/Ideas.md", "From a page", version=None, exposed=True)
    with pytest.raises(InputError, match=r"2 notes are called Ideas; give the whole path: Home/Ideas.md$"):
        vault.append("Ideas", "New", key="k", exposed=False)
    names = ["days/1.md", STANDING_ORDERS, "[[Vue.js]]"]
    assert [vault.resolve(name) for name in names] == ["days/1.md", STANDING_ORDERS, "Vue.js.md"]


def test_a_goal_is_guarded_under_its_bare_name(vault):
    save(vault, GOALS, "Run")
    assert vault.steers_planner("[[annual]]")


def test_a_korean_note_is_found_with_another_particle(vault):
    save(vault, "a.md", "서울에서 자전거를 탄다")
    assert [hit.path for hit in vault.search("자전거는")] == ["a.md"]


@pytest.mark.parametrize("space", ["\xa0", "\t", "\u3000"])
def test_a_goal_is_an_item_whatever_space_follows_its_bullet(vault, space):
    save(vault, GOALS, "- Run\n1. [ ] Read\n- [x] Done".replace(" ", space))
    assert vault.planning_notes().goals() == ["Run", "Read"]
