from agent.sandbox import call, steps
from tests.support.distant import distant_clones


def test_a_worker_on_another_host_records_a_trip_reads_times_by_it_and_resumes_a_question(world, tmp_path):
    world.claude.script = steps(
        call("change_settings", name="timezone", value="Europe/Berlin", last_day="2027-01-08"),
        call("ask_owner", question="When?"),
        call("schedule_task", title="Call", start="2027-01-07T09:00"),
    )
    with distant_clones(world, tmp_path / "far"):
        for text in ("I am in Berlin", "At nine"):
            world.services.conversation.post(text)
            world.tick()
    assert world.services.settings.zone.key == "Europe/Berlin"
    assert [timer.start.hour for timer in world.services.timers.table.open()] == [8]
