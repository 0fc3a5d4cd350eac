import os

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


def test_linked_and_unlistable_folders_are_named(world, monkeypatch):
    vault, scandir = world.home / "vault", os.scandir
    for path in ("vault/notes/sport/run.md", "vault/goals/locked/a.md", "elsewhere/b.md"):
        save(world, path, b"- Run")
    (vault / "goals/sport").symlink_to(vault / "notes/sport")
    (vault / "work").symlink_to(world.home / "elsewhere")
    (vault / "b.md").symlink_to(world.home / "elsewhere/b.md")

    def refuse(path):  # root may list any folder
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    linked, locked = (each.words("en") for each in world.services.vault.planning_notes().problems)
    assert "goals/sport is a link" in linked and "goals/locked cannot be listed" in locked
    world.skip(hours=25)
    world.tick(4)
    assert all(words in told(world) for words in ("work is a link", "b.md is a link", "locked cannot be listed"))
    assert "sport" not in told(world)  # search finds it under its own name
