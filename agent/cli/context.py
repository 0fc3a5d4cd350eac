"""What most commands start from."""

from agent.admin.terminal import remark
from agent.admin.variables import mistyped_variables
from agent.core.home import load_settings, read_environment
from agent.wiring import Services


def open_services() -> Services:
    settings = load_settings()
    for name, meant in mistyped_variables(read_environment(settings.home)).items():
        remark(f"morrow: {name} has no effect. Write {meant}.")
    return Services(settings, _send)


def _send(name: str, run_id: str) -> None:
    from workers.app import send  # Celery is slow to import, and most commands wake nothing

    send(name, run_id)
