"""The message at the start of a bike ride: the place, the weather there, and advice that follows from them."""

from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from agent.core.clock import Clock
from agent.core.phone import FOCUS_LASTS, FRESH, PEDALLING_LASTS, Battery, Position, Situation, began
from agent.core.settings import Settings
from agent.pipeline.phone.weather import Weather
from agent.text.strings import escape_markdown, one_line

HOT_CELSIUS, COLD_CELSIUS, WINDY_KMH, LOW_BATTERY = 30, 3, 25, 20

Reading = TypeVar("Reading", Position, Battery)


class RideTrigger:
    name = "ride"
    cooldown = timedelta(minutes=30)

    def __init__(
        self, weather_at: Callable[[tuple[float, float]], Weather | None], settings: Settings, clock: Clock
    ) -> None:
        self._weather_at = weather_at
        self._focus_names = {name.casefold() for name in settings.phone.ride_focus}
        self._translate = settings.translate
        self._clock = clock

    def fires(self, before: Situation, after: Situation, latest: Situation) -> bool:
        """A ride has begun, and has not been called off since."""

        def in_focus(situation: Situation) -> bool:
            focus = situation.focus
            return bool(focus and after.at and focus.name in self._focus_names and focus.lasts(after.at, FOCUS_LASTS))

        if in_focus(before) or (before.pedalling and after.at and before.pedalling.lasts(after.at, PEDALLING_LASTS)):
            return False
        by_focus = began(before.focus, after.focus) and in_focus(after) and in_focus(latest)
        return by_focus or began(before.pedalling, after.pedalling)

    def message(self, then: Situation, latest: Situation) -> tuple[str, str]:
        position = self._first_fresh(then.position, latest.position)
        battery = self._first_fresh(then.battery, latest.battery)
        located = self._first_fresh(*(each for each in (position, latest.position) if each and each.point))
        weather = self._weather_at(located.point) if located and located.point else None

        facts = "\n".join(f"- {fact}" for fact in self._facts(position, weather, battery))
        codes = [*_advice(weather, battery), "ride.farewell", *(["ride.weather_credit"] if weather else [])]
        place = one_line(position.place, 60) if position else ""
        subject = self._translate("ride.subject_at" if place else "ride.subject", place=place)
        return subject, "\n\n".join([facts, *map(self._translate, codes)])

    def _facts(self, position: Position | None, weather: Weather | None, battery: Battery | None) -> list[str]:
        translate, place = self._translate, escape_markdown(position.in_words()) if position else ""
        facts = [translate("ride.place" if place else "ride.no_place", place=place)]
        if position and position.altitude is not None:
            facts.append(translate("ride.altitude", metres=round(position.altitude)))
        if weather:
            sky = translate(f"ride.sky_{weather.sky}")
            facts.append(translate("ride.weather", sky=sky, celsius=weather.celsius, wind=weather.wind_kmh))
        else:
            facts.append(translate("ride.no_weather"))
        if battery:
            facts.append(translate("ride.battery", percent=battery.percent))
        return facts

    def _first_fresh(self, *readings: Reading | None) -> Reading | None:
        return next((each for each in readings if each and self._clock() - each.at <= FRESH), None)


def _advice(weather: Weather | None, battery: Battery | None) -> list[str]:
    applies = {
        "ride.thunder": weather and weather.sky == "thunderstorm",
        "ride.wet": weather and (weather.rain_mm > 0 or weather.code >= 51),
        "ride.foggy": weather and weather.sky == "fog",
        "ride.hot": weather and weather.celsius >= HOT_CELSIUS,
        "ride.cold": weather and weather.celsius <= COLD_CELSIUS,
        "ride.windy": weather and weather.wind_kmh >= WINDY_KMH,
        "ride.low_battery": battery and battery.percent <= LOW_BATTERY,
    }
    return [code for code, holds in applies.items() if holds]
