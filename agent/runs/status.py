"""shim: use `services.status`."""

from agent.watch.status import Status
from agent.wiring import Services


def status_of(services: Services) -> Status:  # shim
    return services.status.read()


def status_text(services: Services) -> str:  # shim
    return services.status.markdown()
