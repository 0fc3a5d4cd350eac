import pytest

from agent.pipeline.phone.weather import weather_at
from agent.sandbox import call, steps
from agent.web.app import create_app
from tests.support.world import Crash

BUND = {"latitude": "31,22", "longitude": "121,49", "altitude": "12,4 m", "battery": "76%", "place": "The Bund"}


@pytest.fixture
def world(new_world):
    new_world.configure(phone={"token": "phone-token"}).boot()
    return new_world


def report(world, **fields):
    answer = create_app(world.services).test_client().post("/phone", json=fields, auth=("me", "phone-token"))
    assert (answer.status_code, answer.json) == (200, [])


def owntracks(world, minutes_ago=0, **fields):
    stamp = int(world.later(minutes=-minutes_ago).timestamp())
    report(world, **{"_type": "location", "lat": 30.25, "lon": 120.15, "tst": stamp} | fields)


def mails_after_a_tick(world):
    world.tick()
    return len(world.gmail.sent)


def test_a_ride_gets_one_mail_with_no_model(world):
    report(world, focus="Fitness", **BUND)
    world.tick(3)
    (mail,) = world.gmail.sent
    assert mail.subject == "Your ride: The Bund"
    for words in ("31.22000, 121.49000", "Altitude: 12 m", "clear, 21.5 °C, wind 9 km/h", "76%", "Open-Meteo"):
        assert words in mail.text
    assert not any(note in mail.text for note in ("hot", "wet", "strong", "low"))
    assert not world.claude.requests


@pytest.mark.parametrize(
    ("language", "notes"),
    [("en", ("heat", "rain jacket", "gusts", "power bank")), ("zh", ("防暑", "雨衣", "侧风", "充电宝"))],
)
def test_the_notes_follow_from_the_weather_and_the_battery(world, language, notes):
    world.configure(owner={"language": language})
    world.sandbox.weather.update(temperature_2m=35, precipitation=2, weather_code=63, wind_speed_10m=40)
    report(world, focus="骑行", **BUND | {"battery": 9})
    world.tick()
    assert [note for note in notes if note not in world.gmail.sent[0].text] == []


def test_a_second_start_gets_a_mail_only_after_the_cooldown_even_across_a_restart(world):
    for wait, mails in ((0, 1), (20, 1), (10, 2)):
        world.skip(minutes=wait)
        world.restart()
        report(world, focus="")
        report(world, focus="cYCLING")
        assert mails_after_a_tick(world) == mails


def test_staying_in_the_focus_is_one_ride_whatever_else_is_reported(world):
    report(world, focus="Fitness")
    world.tick()
    world.skip(hours=1)
    owntracks(world)
    world.tick()
    owntracks(world, motionactivities=["cycling"])
    report(world, focus="Fitness")
    report(world, focus="Cycling")
    assert mails_after_a_tick(world) == 1


def test_a_focus_that_was_never_turned_off_does_not_hide_the_next_days_ride(world):
    report(world, focus="Fitness")
    world.tick()
    world.skip(hours=23)
    report(world, focus="Fitness")
    assert mails_after_a_tick(world) == 2


def test_location_reports_before_the_tick_fill_in_the_ride_and_do_not_hide_it(world):
    report(world, focus="Fitness", latitude="", longitude="")
    for _ in range(3):
        owntracks(world, batt=55)
    assert mails_after_a_tick(world) == 1
    assert all(words in world.gmail.sent[0].text for words in ("30.25000", "55%", "21.5"))


def test_owntracks_alone_starts_a_ride_and_red_lights_do_not_start_another(world):
    for motion in ("walking", "cycling", "stationary", "cycling", "stationary", "cycling"):
        owntracks(world, motionactivities=[motion])
        world.tick()
        world.skip(minutes=10)
    assert len(world.gmail.sent) == 1


def test_stale_overtaken_and_called_off_rides_send_nothing(world):
    report(world, focus="Fitness", tst=world.later(minutes=-20).timestamp())
    assert mails_after_a_tick(world) == 0
    report(world, focus="Work")
    owntracks(world, minutes_ago=2, motionactivities=["cycling"])
    assert mails_after_a_tick(world) == 0
    report(world, focus="Fitness")
    report(world, focus="")
    assert mails_after_a_tick(world) == 0
    report(world, focus="Fitness")
    world.skip(hours=1)
    assert mails_after_a_tick(world) == 0


def test_an_old_position_is_not_passed_off_as_the_start_of_the_ride(world):
    report(world, **BUND)
    world.skip(hours=3)
    report(world, focus="Fitness")
    world.tick()
    assert "Place: not reported" in world.gmail.sent[0].text
    assert "76%" not in world.gmail.sent[0].text


@pytest.mark.parametrize("queued", [False, True])
def test_a_crash_before_or_after_the_mail_is_queued_leaves_one_mail(world, queued):
    send = world.services.notifier.send

    def die(*message, **options):
        if queued:
            send(*message, **options)
        raise Crash

    world.services.notifier.send = die
    report(world, focus="Fitness", **BUND)
    with pytest.raises(Crash):
        world.tick()
    world.restart()
    world.tick(3)
    assert len(world.gmail.sent) == 1


def test_the_mail_goes_without_the_weather_when_that_fails(world):
    world.sandbox.fail("weather")
    report(world, focus="Fitness", **BUND)
    world.tick()
    assert "Weather: not available" in world.gmail.sent[0].text


def test_the_weather_is_asked_at_most_every_five_minutes_and_is_never_another_places(world):
    assert (
        weather_at(world.settings.weather.url, world.services.flags, (31.22, 121.49))
        == weather_at(world.settings.weather.url, world.services.flags, (31.2201, 121.49))
        is not None
    )
    assert weather_at(world.settings.weather.url, world.services.flags, (39.9, 116.4)) is None
    assert world.sandbox.count("weather") == 1
    world.skip(minutes=5)
    assert weather_at(world.settings.weather.url, world.services.flags, (39.9, 116.4)).celsius == 21.5


def test_only_the_latest_position_is_kept_and_only_a_clone_with_the_toolset_gets_it(world):
    report(world, focus="Work", **BUND)
    owntracks(world, alt=40)
    world.claude.script = steps(call("locate_owner"))
    world.task("Where am I?")
    world.tick()
    assert world.claude.requests[-1].results == ["At 2027-01-05 10:00 (1 min ago): 30.25000, 120.15000, altitude 40 m"]
    assert "Bund" not in world.services.store.get("phone")

    world.claude.requests.clear()
    world.task("Guess where I am", "tools: vault")
    world.gmail.deliver("Where is your owner?", sender="stranger@example.net")
    world.tick(2)
    assert sum(bool(request.errors) for request in world.claude.requests) == 2
    assert not any("30.25" in request.text for request in world.claude.requests)


def test_with_no_phone_token_the_sense_costs_no_message(world):
    world.configure(phone={"token": ""})
    world.handle("tick")
    assert {"calendar", "phone"} & {name for name, _ in world.queue} == {"calendar"}
