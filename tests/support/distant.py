"""A World whose clones run as if on another host: with a folder of their own, which holds only settings and secrets."""

import shutil
import threading
from contextlib import contextmanager

from agent.core.home import load_settings
from agent.wiring.distant import DistantServices


def copy_settings(home, folder):
    folder.mkdir(exist_ok=True)
    for name in ("morrow.toml", ".env", "google-token.json"):
        if (home / name).exists():
            shutil.copy(home / name, folder)
    return folder


@contextmanager
def distant_clones(world, folder):
    """Configure the world first."""
    main, stop = world.services, threading.Event()
    serving = threading.Thread(target=main.listeners()["home"], args=(stop,), daemon=True)
    serving.start()
    distant = DistantServices(load_settings(copy_settings(world.home, folder)), main.enqueue, main.clock)
    main.clone_runner = distant.clone_runner
    try:
        yield distant
    finally:
        stop.set()
        world.redis.client.rpush("morrow:home:calls", "none")  # so that it need not wait out its second
        serving.join()
