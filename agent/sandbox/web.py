"""The rest of the web: pages to read, hooks to call, search services and Open-Meteo."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import unquote

from agent.sandbox.web_search import WebSearch
from agent.sandbox.wire import Clock, Json, Refusal, Request, Response, Route

Page = str | tuple[int, str | bytes, Mapping[str, str]]
UNITS = {"temperature_2m": "°C", "precipitation": "mm", "weather_code": "wmo code", "wind_speed_10m": "km/h"}


class Hook(NamedTuple):
    path: str
    body: str
    time: datetime


class Web:
    def __init__(self, clock: Clock) -> None:
        self.pages: dict[str, Page] = {}
        self.hooks: list[Hook] = []
        self.weather: Json = {"temperature_2m": 21.5, "precipitation": 0.0, "weather_code": 1, "wind_speed_10m": 9.0}
        self.search = WebSearch()
        self._clock = clock

    def web_routes(self) -> list[Route]:
        return [
            Route("weather", "GET", "/v1/forecast", self._forecast),
            *self.search.routes(),
            *(Route("page", method, "/pages/.*", self._page) for method in ("GET", "HEAD")),
            *(Route("hook", method, "/hooks/.*", self._hook) for method in ("GET", "HEAD", "POST", "PUT")),
        ]

    def _page(self, request: Request) -> Response:
        page = self.pages.get(unquote(request.path), (404, "Not found", {}))
        status, body, headers = (200, page, {}) if isinstance(page, str) else page
        named = {"Content-Type": "text/html; charset=utf-8"} | {name.title(): value for name, value in headers.items()}
        return Response(status, body.encode() if isinstance(body, str) else body, named)

    def _hook(self, request: Request) -> Response:
        self.hooks.append(Hook(request.path, request.body.decode(errors="replace"), self._clock()))
        return Response(200, b"OK")

    def _forecast(self, request: Request) -> Json:
        try:
            latitude, longitude = float(request.param("latitude")), float(request.param("longitude"))
        except ValueError:
            raise Refusal(400, "Parameters 'latitude' and 'longitude' must be numbers") from None
        if not (abs(latitude) <= 90 and abs(longitude) <= 180):
            raise Refusal(400, "Latitude must be in range of -90 to 90°, and longitude of -180 to 180°")
        names = [name for listed in request.query.get("current", []) for name in listed.split(",")]
        if unknown := set(names) - set(UNITS) - set(self.weather):
            raise Refusal(400, f"Cannot initialize a variable from invalid String value {min(unknown)}")
        current = {"time": f"{self._clock().astimezone(UTC):%Y-%m-%dT%H:%M}", "interval": 900}
        return {
            "latitude": latitude,
            "longitude": longitude,
            "current_units": {name: UNITS.get(name, "") for name in names},
            "current": current | {name: self.weather.get(name) for name in names},
        }
