"""The weather now, from Open-Meteo. Any failure gives None, and the message says that there is no weather."""

import socket
import time
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlencode

from pydantic import BaseModel, Field
from urllib3.util import parse_url

from agent.core.errors import Outage
from agent.core.log import log_and_continue
from agent.fetch.connection import get
from agent.store.flags import Flags

ASK_EVERY = timedelta(minutes=5)
TIMEOUT_SECONDS = 5
_LARGEST_ANSWER = 65_536
_HIGHEST_WMO_CODE = {
    "clear": 1,
    "partly_cloudy": 2,
    "overcast": 3,
    "fog": 48,
    "drizzle": 57,
    "rain": 67,
    "snow": 77,
    "showers": 82,
    "snow_showers": 86,
    "thunderstorm": 99,
}


class Weather(BaseModel, frozen=True, allow_inf_nan=False):
    celsius: Annotated[float, Field(alias="temperature_2m")]
    rain_mm: Annotated[float, Field(alias="precipitation")]
    code: Annotated[int, Field(alias="weather_code", ge=0, le=99)]
    wind_kmh: Annotated[float, Field(alias="wind_speed_10m")]

    @property
    def sky(self) -> str:
        return next(sky for sky, highest in _HIGHEST_WMO_CODE.items() if self.code <= highest)


class _Answer(BaseModel):
    current: Weather


def weather_at(url: str, flags: Flags, point: tuple[float, float]) -> Weather | None:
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
    with get(url, [(url.host or "").strip("[]")], socket.getaddrinfo, time.monotonic() + TIMEOUT_SECONDS) as answer:
        if answer.status != 200:
            raise Outage("Open-Meteo", f"answered {answer.status}")
        return _Answer.model_validate_json(answer.read(_LARGEST_ANSWER)).current
