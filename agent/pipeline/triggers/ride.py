"""The ride mail: where the owner is setting off from, the weather there, and what follows from them."""

from datetime import timedelta
from typing import TypeVar

from agent.core.phone import FOCUS_LASTS, FRESH, PEDALLING_LASTS, Battery, Position, Situation, began
from agent.core.settings import Settings
from agent.pipeline.weather import Weather, weather_at
from agent.text.strings import escape_markdown, one_line
from agent.wiring import Services

NAME = "ride"
COOLDOWN = timedelta(minutes=30)
HOT_CELSIUS, COLD_CELSIUS, WINDY_KMH, LOW_BATTERY = 30, 3, 25, 20

Reading = TypeVar("Reading", Position, Battery)


def fires(before: Situation, after: Situation, latest: Situation, settings: Settings) -> bool:
    """A ride has begun, and has not been called off since."""
    names = {name.casefold() for name in settings.phone.ride_focus}

    def in_focus(situation: Situation) -> bool:
        focus = situation.focus
        return bool(focus and after.at and focus.name in names and focus.lasts(after.at, FOCUS_LASTS))

    if in_focus(before) or (before.pedalling and after.at and before.pedalling.lasts(after.at, PEDALLING_LASTS)):
        return False
    by_focus = began(before.focus, after.focus) and in_focus(after) and in_focus(latest)
    return by_focus or began(before.pedalling, after.pedalling)


def write(services: Services, then: Situation, latest: Situation) -> tuple[str, str]:
    say = services.settings.say
    position = _fresh(services, then.position, latest.position)
    battery = _fresh(services, then.battery, latest.battery)
    located = _fresh(services, *(each for each in (position, latest.position) if each and each.point))
    weather = weather_at(services, located.point) if located and located.point else None

    place = escape_markdown(position.in_words()) if position else ""
    facts = [say("Place: ", "位置：") + (place or say("not reported", "未上报"))]
    if position and position.altitude is not None:
        metres = round(position.altitude)
        facts.append(say(f"Altitude: {metres} m", f"海拔：{metres} 米"))
    if weather:
        sky, degrees, wind = say(*weather.sky), f"{weather.celsius:g} °C", f"{weather.wind_kmh:g} km/h"
        facts.append(say(f"Weather: {sky}, {degrees}, wind {wind}", f"天气：{sky}，{degrees}，风速 {wind}"))
    else:
        facts.append(say("Weather: not available", "天气：暂无数据"))
    if battery:
        facts.append(say(f"Battery: {battery.percent}%", f"电量：{battery.percent}%"))

    parts = ["\n".join(f"- {fact}" for fact in facts), *(say(*note) for note in _notes(weather, battery))]
    parts.append(say("Have a good ride.", "一路顺风。"))
    if weather:
        source = "[Open-Meteo.com](https://open-meteo.com/)"
        parts.append(say(f"Weather data by {source}, CC BY 4.0.", f"天气数据来自 {source}，CC BY 4.0。"))
    subject = say("Your ride", "骑行提醒")
    if position and position.place:
        subject += say(": ", "：") + one_line(position.place, 60)
    return subject, "\n\n".join(parts)


def _fresh(services: Services, *readings: Reading | None) -> Reading | None:
    return next((each for each in readings if each and services.clock() - each.at <= FRESH), None)


def _notes(weather: Weather | None, battery: Battery | None) -> list[tuple[str, str]]:
    notes = []
    if weather and weather.code >= 95:
        notes.append(
            ("There is thunder about: wait it out, or stay near shelter.", "有雷电：最好等一等，或靠近避雨处。")
        )
    if weather and (weather.rain_mm > 0 or weather.code >= 51):
        notes.append(("The road is wet: take a rain jacket and brake early.", "路面湿滑：带上雨衣，提前刹车。"))
    if weather and weather.code in (45, 48):
        notes.append(("It is foggy: turn your lights on.", "有雾：请打开车灯。"))
    if weather and weather.celsius >= HOT_CELSIUS:
        notes.append(("It is hot: take extra water and go easy in the heat.", "高温炎热：多带水，注意防暑。"))
    if weather and weather.celsius <= COLD_CELSIUS:
        notes.append(("It is cold: wear gloves and watch for ice.", "天气寒冷：戴上手套，当心结冰。"))
    if weather and weather.wind_kmh >= WINDY_KMH:
        notes.append(("The wind is strong: mind the gusts on bridges.", "风很大：过桥时当心侧风。"))
    if battery and battery.percent <= LOW_BATTERY:
        notes.append(("The battery is low: charge it, or take a power bank.", "电量偏低：先充电，或带上充电宝。"))
    return notes
