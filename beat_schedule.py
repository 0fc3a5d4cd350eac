"""Beat's two entries. Both only ask what is owed, so it does no harm when one fires late, twice or never."""

from typing import Any

from agent.core.settings import Settings
from workers.schedules import Daily, Every


def beat_schedule(settings: Settings) -> dict[str, dict[str, Any]]:
    # A tick that has waited for its successor is dropped, so a worker that was down meets no pile of them.
    options = {"expires": 0.9 * settings.loop.tick_seconds}
    return {
        "minute-loop": {"task": "morrow.tick", "schedule": Every(settings.loop.tick_seconds), "options": options},
        "evening-plan": {
            "task": "morrow.chain",
            "schedule": Daily(settings.plan.at, settings.owner.timezone),
            "options": options,
        },
    }
