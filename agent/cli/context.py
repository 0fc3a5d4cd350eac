"""What most commands start from."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent.wiring import Services


def open_services() -> Services:
    from agent.core.home import load_settings
    from agent.wiring import Services

    return Services(load_settings(), _send)


def _send(name: str, run_id: str) -> None:
    from workers.app import send

    send(name, run_id)
