import pytest

from agent.core.errors import InputError
from agent.knowledge.skills import SKILL_LIMIT, Skill, Skills

SHIPPED = ["morning-briefing", "page-watch", "research-note", "weekly-review"]
GOOD = "---\nname: trip\ndescription: Plan a trip\n---\nBook early.\n"


@pytest.fixture
def skills(tmp_path):
    return Skills(tmp_path / "skills")


def save(skills, path, content=GOOD):
    file = skills.folder / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())


def problems(skills):
    return [problem.words("en") for problem in skills.problems()]


def test_the_shipped_skills_need_no_folder_and_are_cheap_to_offer(skills):
    assert [skill.name for skill in skills.offered()] == SHIPPED
    assert all(len(skill.description) < 60 and skills.read(skill.name).startswith("# ") for skill in skills.offered())
    assert skills.problems() == []


def test_the_owners_skill_hides_the_shipped_one(skills):
    save(skills, "Page-Watch/skill.md")
    assert len(skills.offered()) == len(SHIPPED)
    assert skills.read("page-watch") == "Book early."


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + GOOD.replace("\n", "\r\n"),
        "\n" + GOOD.replace("---\n", "--- \n"),
        GOOD.replace("description:", "Description :"),
        GOOD.replace("description: ", "description："),
        GOOD.replace("Plan a trip", '"Plan a trip"'),
        GOOD.replace("Plan a trip", "\n  Plan a\n  trip"),
        GOOD.replace("name: trip", "argument-hint: [from] [to]\nname: a: b"),
        '---\n{"name": "trip", "description": "Plan a trip"}\n---\nBook early.',
        GOOD.replace("Plan a trip", ">-\n  Plan a\n  trip"),
        GOOD.replace("name: trip", "license: MIT\nallowed-tools: [Read]\nmetadata:\n  date: 2027-13-45"),
    ],
)
def test_a_skill_written_for_another_agent_loads(skills, text):
    save(skills, "trip/SKILL.md", text)
    assert Skill("trip", "Plan a trip") in skills.offered()
    assert skills.read("trip") == "Book early."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOOD.encode("utf-16-le"), "not UTF-8"),
        ("Just words", "must begin with"),
        ("---\nname: trip\n---\n", "needs a `description:`"),
        ("---\ndescription: " + "[" * 600 + "\n---\n", "needs a `description:`"),
        (GOOD.encode("utf-16"), "not UTF-8"),
    ],
    ids=range(5),
)
def test_a_broken_skill_is_named_and_skipped(skills, content, cause):
    save(skills, "trip/SKILL.md", content)
    assert [skill.name for skill in skills.offered()] == SHIPPED
    [problem] = problems(skills)
    assert "trip/SKILL.md" in problem
    assert cause in problem
    with pytest.raises(InputError, match=cause):
        skills.read("trip")


def test_a_misplaced_skill_is_named(skills):
    save(skills, "SKILL.md")
    save(skills, "trip/SKILL.md.txt")
    loose, misnamed = problems(skills)
    assert "a folder of its own" in loose
    assert "trip has no file SKILL.md" in misnamed


def test_other_files_are_listed_and_read(skills):
    save(skills, "trip/SKILL.md")
    save(skills, "trip/references/visas.md", "Visas")
    assert skills.read("trip").endswith("\n- references/visas.md")
    assert skills.read("trip", "references/visas.md") == "Visas"


@pytest.mark.parametrize(("name", "file"), [("trip", "../x.md"), ("trip", "link.md"), ("trip", ".env"), (".", "x.md")])
def test_nothing_outside_a_skill_is_read(skills, name, file):
    for path in ("trip/SKILL.md", "trip/.env", "x.md"):
        save(skills, path)
    (skills.folder / "trip/link.md").symlink_to(skills.folder / "x.md")
    with pytest.raises(InputError):
        skills.read(name, file)


def test_the_offer_is_bounded_and_says_so(skills):
    for number in range(SKILL_LIMIT):
        save(skills, f"s{number}/SKILL.md")
    assert len(skills.offered()) == SKILL_LIMIT
    assert f"Only {SKILL_LIMIT} skills" in problems(skills)[0]


@pytest.mark.parametrize("words", ["Use when: the owner asks", "Fix bug #3 first", "[Beta] trips", '"Trips" and more'])
def test_a_description_is_read_as_it_was_typed(skills, words):
    save(skills, "trip/SKILL.md", GOOD.replace("Plan a trip", words))
    assert Skill("trip", words) in skills.offered()


def test_skills_may_be_grouped_in_folders(skills):
    for path in ("home/cooking/recipe/SKILL.md", "home/trip/SKILL.md", "home/trip/sample/SKILL.md", "home/docs/a.md"):
        save(skills, path)
    assert {skill.name for skill in skills.offered()} == {*SHIPPED, "recipe", "trip"}
    assert (skills.read("recipe"), skills.problems()) == ("Book early.", [])


def test_a_second_skill_of_one_name_and_a_packed_one_are_named(skills):
    for path in ("home/trip/SKILL.md", "work/trip/SKILL.md", "work/taxes/SKILL.md.txt", "recipe.zip", "README.md"):
        save(skills, path)
    twice, packed, misnamed = problems(skills)
    assert "work/trip has the same name" in twice
    assert "recipe.zip needs a folder" in packed
    assert "taxes has no file SKILL.md" in misnamed
