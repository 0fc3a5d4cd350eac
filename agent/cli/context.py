"""What most commands start from."""

from agent.core.home import load_settings
from agent.wiring import Services


def open_services() -> Services:
    return Services(load_settings(), _send)


def _send(name: str, run_id: str) -> None:
    from workers.app import send  # Celery is slow to import, and most commands wake nothing

    send(name, run_id)
