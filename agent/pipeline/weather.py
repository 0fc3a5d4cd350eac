"""The weather now, from Open-Meteo. It is a nicety: any failure gives None."""

import socket
import time
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlencode

from pydantic import BaseModel, Field
from urllib3.util import parse_url

from agent.agenda.fetch import get
from agent.core.errors import Outage
from agent.core.log import log_and_continue
from agent.wiring import Services

ASK_EVERY = timedelta(minutes=5)
PATIENCE_SECONDS = 5
_LARGEST_ANSWER = 65_536
_SKIES = (  # each with the highest WMO code that it covers
    (1, "clear", "晴"),
    (2, "partly cloudy", "多云"),
    (3, "overcast", "阴"),
    (48, "fog", "雾"),
    (57, "drizzle", "毛毛雨"),
    (67, "rain", "雨"),
    (77, "snow", "雪"),
    (82, "showers", "阵雨"),
    (86, "snow showers", "阵雪"),
    (99, "thunderstorm", "雷雨"),
)


class Weather(BaseModel, frozen=True, allow_inf_nan=False):
    celsius: Annotated[float, Field(alias="temperature_2m")]
    rain_mm: Annotated[float, Field(alias="precipitation")]
    code: Annotated[int, Field(alias="weather_code", ge=0, le=99)]
    wind_kmh: Annotated[float, Field(alias="wind_speed_10m")]

    @property
    def sky(self) -> tuple[str, str]:
        """In English and in Chinese."""
        return next((english, chinese) for highest, english, chinese in _SKIES if self.code <= highest)


class _Answer(BaseModel):
    current: Weather


def weather_at(services: Services, point: tuple[float, float]) -> Weather | None:
    flags, url = services.flags, services.settings.weather.url
    where = urlencode({"latitude": round(point[0], 2), "longitude": round(point[1], 2)})  # to about a kilometre
    with log_and_continue("asking for the weather"):
        if url and flags.set_once("weather:asked", keep=ASK_EVERY):
            flags.set(f"weather:{where}", _ask(url, where).model_dump_json(by_alias=True), ASK_EVERY)
        if known := flags.value(f"weather:{where}"):
            return Weather.model_validate_json(known)
    return None


def _ask(base: str, where: str) -> Weather:
    wanted = ",".join(str(field.alias) for field in Weather.model_fields.values())
    url = parse_url(f"{base}{'&' if '?' in base else '?'}{where}&current={wanted}")
    # The owner named this host, so it may be a private one.
    with get(url, [(url.host or "").strip("[]")], socket.getaddrinfo, time.monotonic() + PATIENCE_SECONDS) as answer:
        if answer.status != 200:
            raise Outage("Open-Meteo", f"answered {answer.status}")
        return _Answer.model_validate_json(answer.read(_LARGEST_ANSWER)).current
