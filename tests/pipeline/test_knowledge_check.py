import pytest

from tests.clones.scenes import told


def save(world, path, content):
    (world.home / path).parent.mkdir(parents=True, exist_ok=True)
    (world.home / path).write_bytes(content)


@pytest.mark.parametrize(
    ("language", "skill", "note"),
    [
        ("en", "A skill is not offered", "trip.md is not UTF-8"),
        ("zh", "有技能未能启用", "trip.md 不是 UTF-8"),
    ],
)
def test_a_broken_skill_and_an_unreadable_note_are_told_once(world, language, skill, note):
    save(world, "skills/recipe/SKILL.md", b"Just words")
    save(world, "vault/notes/trip.md", "旅行计划".encode("gbk"))
    world.configure(owner={"language": language}, plan={"enabled": False})
    for _ in range(2):
        world.skip(hours=25)
        world.tick(4)
    assert (told(world).count(skill), told(world).count(note)) == (1, 1)
    assert world.claude.requests == []
