from tests.support.installs import OtherInstall


def test_take_over_names_the_other_install_and_ends_the_standby(world, morrow, tmp_path):
    OtherInstall(world, tmp_path / "second").services.continuity.take_over()
    world.tick()
    assert "stands by" in morrow("status").out
    assert "stands by within a tick" in morrow("take-over").out
    world.task("Job")
    world.tick()
    assert world.outcomes() == ["done"]


def test_take_over_waits_for_a_server_that_is_down(world, morrow, tmp_path):
    OtherInstall(world, tmp_path / "second").services.continuity.take_over()
    outage = world.sandbox.fail("calendar", 503)
    assert "when Morrow next runs" in morrow("take-over").out
    outage.clear()
    world.task("Job")
    world.tick()
    assert world.outcomes() == ["done"]


def test_a_loss_can_be_accepted_but_damage_must_be_moved_away(world, morrow):
    memory = world.services.memory
    memory.add("The owner likes tea.", source="test", now=world.now)
    assert morrow("accept-loss").out == "Nothing is lost.\n"
    memory.path.write_bytes(b"garbage" * 999)
    assert "Move it away" in morrow("accept-loss").err
    memory.path.unlink()
    assert morrow("accept-loss").code == 0
    assert [check.name for check in world.services.status.health().faults if check.name == "memory"] == []
