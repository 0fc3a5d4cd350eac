"""Tasks that came due in an outage longer than the look-back are named, on every calendar."""

import pytest


def told(world):
    return " ".join(mail.text for mail in world.gmail.sent)


@pytest.mark.parametrize("wiped", [False, True])
def test_a_task_from_the_start_of_a_long_outage_is_named_once(world, phone, wiped):
    phone.add("Finished before", world.later(minutes=1), "notify: no")
    phone.add("Renew the passport", world.later(days=1), "late: always")
    phone.add("An invitation", world.later(days=1), organizer="mailto:stranger@example.org")
    phone.add("Water the plants", world.later(days=9), "late: always\nnotify: no")
    world.tick(2)
    world.skip(days=10)
    if wiped:
        world.wipe()
    world.boot()
    world.tick(20)
    assert world.run("Water the plants").outcome == "done"
    assert told(world).count("Tasks that did not run (1): “Renew the passport”") == 1


def test_a_long_outage_with_no_task_in_it_names_none(world):
    world.tick()
    world.skip(days=10)
    world.tick(20)
    assert "did not run" not in told(world)
