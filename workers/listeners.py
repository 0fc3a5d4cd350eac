"""Beat sends the wake-ups that come by the clock. Beside it run the listeners, which send all the others."""

from functools import partial
from threading import Event, Thread

from agent.pipeline.listeners import keep_listening
from workers.app import services, settings


def start_listeners() -> None:
    """They end with the process."""
    for name in services().listeners():
        arguments = (name, partial(_listen, name), settings().tick, Event())
        Thread(target=keep_listening, args=arguments, daemon=True, name=name).start()


def _listen(name: str, stop: Event) -> None:
    services().listeners()[name](stop)
