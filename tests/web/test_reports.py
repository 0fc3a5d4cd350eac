import json

import pytest

from agent.core.errors import InputError
from agent.web.phone_reports import read_report
from tests.support.world import START


def read(**fields):
    return read_report(json.dumps(fields).encode(), START)


def test_numbers_are_read_as_phones_write_them():
    clean = read(latitude=-31.22, longitude=121.5, altitude=1234.5, battery=76, place="1 Road Shanghai")
    assert clean.position.point == (-31.22, 121.5)
    place = "1 Road\nShanghai"
    assert read(latitude="−31,22", longitude="121.5°", altitude="1,234.5 m", battery="76%", place=place) == clean
    assert read(Latitude=" -31.22", longitude="１２１，５", altitude="1234,5米", battery="76 ％", place=place) == clean


@pytest.mark.parametrize(("given", "percent"), [(0.76, 76), ("0,76", 76), ("0.76%", 1), (1, 1), (0, 0)])
def test_a_battery_level_below_one_is_a_fraction_unless_it_says_percent(given, percent):
    assert read(battery=given).battery.percent == percent


def test_blanks_say_nothing_but_a_blank_focus_is_no_focus():
    report = read(focus="", latitude="", longitude=None, altitude="", battery="", place="")
    assert (report.focus, report.position, report.battery) == ("", None, None)
    assert read().focus is None


def test_a_byte_order_mark_changes_nothing():
    assert read_report('\ufeff{"focus": "骑行"}\r\n'.encode(), START) == read(focus="骑行")


def test_owntracks_other_messages_are_ignored_and_a_fast_clock_blocks_no_later_report():
    assert read_report(b"", START) is None
    assert read(_type="transition", lat=1, lon=2) is None
    assert read(_type="location", lat=1, lon=2, tid="me", tst=START.timestamp() + 600).at == START


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("latitude", value) for value in (91, "north", float("nan"), "NaN", True, [1], 10**400)),
        *(("longitude", value) for value in (-181, float("inf"), "1,2,3")),
        *(("battery", value) for value in (-1, "101%", "%")),
        *(("focus", value) for value in (3, {}, "x" * 501)),
        ("altitude", 1e9),
        ("place", ["here"]),
        ("tst", START.timestamp() * 1000),
        ("lattitude", 31),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_wrong_field_is_named(name, value):
    with pytest.raises(InputError, match=f"^{name}: "):
        read(**{name: value})


def test_a_wrong_owntracks_field_goes_by_its_own_name():
    with pytest.raises(InputError, match=r"^lat: "):
        read(_type="location", lat=100, lon=2)


@pytest.mark.parametrize("body", [b"focus=Fitness", b"[]", b"\xff", b"[" * 60_000, b'{"place": "\\ud800"}'], ids=len)
def test_what_is_no_json_object_is_refused(body):
    with pytest.raises(InputError, match="JSON object"):
        read_report(body, START)
