import errno
import os
import sqlite3

import pytest

from agent.admin.variables import mistyped_variables
from agent.core.home import find_home
from agent.store.vitals import Trouble

ADVICE = {errno.ENOSPC: "Free some space", errno.EROFS: "Mount that disk", errno.EACCES: "chown or chmod"}


def refuse(number):
    def call(*_, **__):
        raise OSError(number, os.strerror(number))

    return call


@pytest.mark.parametrize("number", ADVICE)
@pytest.mark.parametrize("command", ["pause", "backup morrow.zip", "init --no-plan --goal Swim"])
def test_a_write_that_fails_is_named_with_its_cause_and_the_next_step(world, morrow, monkeypatch, command, number):
    monkeypatch.chdir(world.home.parent)
    monkeypatch.setattr(os, "fsync", refuse(number))
    said = morrow(*command.split())
    assert said.code == 1 and os.strerror(number) in said.err and ADVICE[number] in said.err


def test_a_memory_that_has_no_room_says_to_free_some(world, morrow, monkeypatch):
    class Full(sqlite3.Connection):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.execute("PRAGMA max_page_count = 1")

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **options: connect(*given, **options, factory=Full))
    assert "Free some space" in morrow("memory", "add", "Tea, not coffee").err


def test_a_step_that_cannot_write_gives_health_the_next_step():
    assert "Mount that disk" in Trouble.of(OSError(errno.EROFS, "Read-only file system")).fix.words("en")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("MORROW_BUDGET_DAILY_USD", "MORROW_BUDGET__DAILY_USD"),
        ("MORROW_BUDGET_DAILY", "MORROW_BUDGET__DAILY_USD"),
        ("morrow_budget__daily_usd", "MORROW_BUDGET__DAILY_USD"),
        ("MORROW_TIMEZONE", "MORROW_OWNER__TIMEZONE"),
        ("MORROW_HOEM", "MORROW_HOME"),
    ],
)
def test_a_variable_that_has_no_effect_is_named_by_a_command(world, bare, monkeypatch, typed, meant):
    monkeypatch.setenv(typed, "7")
    said = bare("memory", "list", "--json")
    assert (said.json, said.err) == ([], f"morrow: {typed} has no effect. Write {meant}.\n")


def test_variables_that_work_or_are_the_owners_own_are_not_named():
    assert mistyped_variables(["MORROW_HOME", "MORROW_WATCHDOG_URL", "MORROW_WEB__PORT", "MORROW_XYZZY", "PATH"]) == {}


def test_status_does_not_advise_running_status(world, morrow):
    world.sandbox.fail("calendar")
    world.tick(6)
    said = morrow("status")
    assert said.code == 1 and "503" in said.out and "morrow status" not in said.out


def test_under_compose_a_new_home_is_the_mounted_folder_and_an_old_one_stays_until_it_is_copied(tmp_path, monkeypatch):
    volume, folder = tmp_path / "volume", tmp_path / "data"
    monkeypatch.setenv("MORROW_HOME", str(volume))
    monkeypatch.setenv("MORROW_NEW_HOME", str(folder))
    volume.mkdir()
    assert find_home() == volume  # the image alone, with nothing mounted there
    folder.mkdir()
    assert find_home() == folder
    (volume / "morrow.toml").touch()
    assert find_home() == volume
    (folder / "morrow.toml").touch()
    assert find_home() == folder
