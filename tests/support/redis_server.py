"""A real Redis for the tests, on loopback."""

import shutil
import socket
import subprocess

import redis

from tests.support.waiting import wait_for


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    def __init__(self, folder, durable=False, also_on=None):
        self.also_on = also_on
        self.folder = folder
        self.durable = durable
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, decode_responses=True, protocol=2)
        self.process = None

    def start(self):
        program = shutil.which("redis-server")
        assert program, "redis-server is not on PATH; `make test` provides one"
        keeping = ["--appendonly", "yes", "--appendfsync", "always"] if self.durable else []
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--dir", str(self.folder), "--save", ""]
        if self.also_on:
            options += ["--bind", "127.0.0.1", self.also_on, "--protected-mode", "no"]
        self.process = subprocess.Popen([program, *options, *keeping], stdout=subprocess.DEVNULL)
        wait_for(self._answers, "Redis to start")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.RedisError:
            return False
