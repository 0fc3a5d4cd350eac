"""What the phone says, and the owner's situation that its reports add up to."""

from datetime import datetime, timedelta

from pydantic import AwareDatetime, BaseModel

FRESH = timedelta(minutes=10)  # anything older describes the past
FOCUS_LASTS = timedelta(hours=12)  # so that a lost "Focus off" does not hide tomorrow's ride
PEDALLING_LASTS = timedelta(minutes=30)  # a red light or a coffee does not end a ride


class Position(BaseModel, frozen=True):
    at: AwareDatetime
    point: tuple[float, float] | None = None  # latitude, longitude
    altitude: float | None = None
    place: str = ""

    def in_words(self) -> str:
        point = f"{self.point[0]:.5f}, {self.point[1]:.5f}" if self.point else ""
        return f"{self.place} ({point})" if self.place and point else self.place or point


class Battery(BaseModel, frozen=True):
    at: AwareDatetime
    percent: int


class Report(BaseModel, frozen=True):
    at: AwareDatetime
    focus: str | None = None  # None says nothing of it; "" says that no Focus is on
    pedalling: bool = False
    position: Position | None = None
    battery: Battery | None = None


class FocusPeriod(BaseModel, frozen=True):
    """A stretch of time in which the phone kept saying the same thing."""

    name: str
    since: AwareDatetime
    last: AwareDatetime

    def lasts(self, now: datetime, span: timedelta) -> bool:
        return now - self.last < span


def _continued(period: FocusPeriod | None, name: str, now: datetime, span: timedelta) -> FocusPeriod:
    since = period.since if period and period.name == name and period.lasts(now, span) else now
    return FocusPeriod(name=name, since=since, last=now)


class Situation(BaseModel, frozen=True):
    number: int = 0  # how many reports led here
    at: AwareDatetime | None = None
    focus: FocusPeriod | None = None
    pedalling: FocusPeriod | None = None
    position: Position | None = None
    battery: Battery | None = None

    def after(self, report: Report) -> "Situation":
        """What a report leaves unsaid stays as it was."""
        focus, pedalling = self.focus, self.pedalling
        if report.focus is not None:
            focus = _continued(focus, report.focus.casefold(), report.at, FOCUS_LASTS)
        if report.pedalling:
            pedalling = _continued(pedalling, "cycling", report.at, PEDALLING_LASTS)
        return Situation(
            number=self.number + 1,
            at=report.at,
            focus=focus,
            pedalling=pedalling,
            position=report.position or self.position,
            battery=report.battery or self.battery,
        )


def began(before: FocusPeriod | None, after: FocusPeriod | None) -> bool:
    return after is not None and (before is None or (before.name, before.since) != (after.name, after.since))
