"""The connection to Redis. Whatever goes wrong with it is an Outage."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from agent.core.clock import Clock
from agent.core.errors import Outage

T = TypeVar("T")
PREFIX = "morrow:"


@contextmanager
def _as_outage() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        reason = str(error).split(" ", 1)[0] if isinstance(error, redis.ResponseError) else type(error).__name__
        raise Outage("Redis", f"not answering as it should ({reason})") from error


class Transaction:
    """Reads happen now and watch their key. Writes happen together at the end, if nothing that was read has changed."""

    def __init__(self, pipe: Any) -> None:
        self._pipe = pipe
        self.writes: list[tuple[object, ...]] = []

    def read(self, command: str, key: str, *arguments: object) -> Any:
        self._pipe.watch(PREFIX + key)
        return self._pipe.execute_command(command, PREFIX + key, *arguments)

    def get(self, key: str) -> str | None:
        value: str | None = self.read("MGET", key)[0]
        return value

    def write(self, command: str, key: str, *arguments: object) -> None:
        self.writes.append((command, PREFIX + key, *arguments))


class Store:
    def __init__(self, url: str, clock: Clock, timeout: float = 5) -> None:
        self.clock = clock
        # No hidden retries: the caller knows whether a write may be repeated.
        self._redis: Any = redis.Redis.from_url(
            url,
            decode_responses=True,
            encoding_errors="replace",
            socket_timeout=timeout,
            socket_connect_timeout=timeout,
            retry=Retry(NoBackoff(), 0),
            protocol=2,
        )

    def call(self, command: str, key: str, *arguments: object) -> Any:
        with _as_outage():
            return self._redis.execute_command(command, PREFIX + key, *arguments)

    def get(self, key: str) -> str | None:
        return self.many([key])[0]

    def many(self, keys: Sequence[str]) -> list[str | None]:
        """MGET, which unlike GET takes a key of the wrong type for absent."""
        with _as_outage():
            return list(self._redis.mget([PREFIX + key for key in keys])) if keys else []

    def transact(self, decide: Callable[[Transaction], T]) -> T:
        """`decide` is called again whenever another process got there first."""
        with _as_outage(), self._redis.pipeline() as pipe:
            while True:
                transaction = Transaction(pipe)
                try:
                    result = decide(transaction)
                    if transaction.writes:
                        pipe.multi()
                        for command in transaction.writes:
                            pipe.execute_command(*command)
                        pipe.execute()
                    return result
                except redis.WatchError as error:
                    # redis-py reports a lost answer as a conflict, but then the writes may have happened.
                    if isinstance(error.__context__, redis.ConnectionError | redis.TimeoutError):
                        raise

    def queue_length(self, queue: str) -> int:
        """Of one of Celery's queues, whose keys have no prefix."""
        with _as_outage():
            return int(self._redis.llen(queue))

    def info(self, section: str) -> dict[str, Any]:
        with _as_outage():
            return dict(self._redis.info(section))
