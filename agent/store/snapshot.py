"""All of Morrow's keys at one instant, as plain JSON that any release of Redis can take back."""

from contextlib import suppress
from typing import Annotated, Any, Literal

import redis
from pydantic import BaseModel, Field, FiniteFloat

from agent.store.connection import PREFIX, Store, _as_outage

# A script runs alone, so no write falls between two keys.
_DUMP = """
local reads = {string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, list = {'LRANGE', 0, -1},
               zset = {'ZRANGE', 0, -1, 'WITHSCORES'}}
local found = {}
for _, key in ipairs(redis.call('KEYS', ARGV[1])) do
  local kind = redis.call('TYPE', key).ok
  local read = reads[kind]
  if read then
    found[#found + 1] = {key, kind, redis.call('PTTL', key), redis.call(read[1], key, unpack(read, 2))}
  end
end
return found
"""


class _Entry(BaseModel):
    lifetime_ms: Annotated[int, Field(ge=1, le=2**50)] | None = None  # what was left; None is for good


class Text(_Entry):
    type: Literal["string"]
    value: str


class Hash(_Entry):
    type: Literal["hash"]
    value: Annotated[dict[str, str], Field(min_length=1)]


class Members(_Entry):
    type: Literal["set", "list"]
    value: Annotated[list[str], Field(min_length=1)]


class Scores(_Entry):
    type: Literal["zset"]
    value: Annotated[dict[str, FiniteFloat], Field(min_length=1)]


class Snapshot(BaseModel):
    """The ledger's own format is its key "format"."""

    keys: dict[str, Annotated[Text | Hash | Members | Scores, Field(discriminator="type")]]

    @property
    def format(self) -> int:
        entry = self.keys.get("format")
        return int(entry.value[:9]) if isinstance(entry, Text) and entry.value.isdecimal() else 0

    def without(self, *prefixes: str) -> "Snapshot":
        return Snapshot(keys={key: entry for key, entry in self.keys.items() if not key.startswith(prefixes)})


class WholeStore(Store):
    """Redis as a whole: for a backup, a restore and the doctor. Keys that are not Morrow's are left alone."""

    def dump(self) -> Snapshot:
        with _as_outage():
            found = self._redis.eval(_DUMP, 0, f"{PREFIX}*")
        keys = {
            key.removeprefix(PREFIX): {
                "type": kind,
                "value": dict(zip(value[::2], value[1::2], strict=True)) if kind in ("hash", "zset") else value,
                "lifetime_ms": None if left < 0 else max(left, 1),
            }
            for key, kind, left, value in sorted(found)
        }
        return Snapshot.model_validate({"keys": keys})

    def load(self, snapshot: Snapshot) -> None:
        """Replace every key, in one transaction. Lifetimes go on from where they stood."""
        with _as_outage(), self._redis.pipeline(transaction=True) as pipe:
            for key in self._redis.scan_iter(f"{PREFIX}*", count=1000):
                pipe.delete(key)
            for key, entry in snapshot.keys.items():
                _write(pipe, PREFIX + key, entry)
            pipe.execute()

    def has_other_clients(self) -> bool:
        """Whether anyone else is connected to this database. True when Redis will not say."""
        with _as_outage(), suppress(redis.ResponseError):
            mine = str(self._redis.client_id())
            databases = {client["id"]: client["db"] for client in self._redis.client_list()}
            return databases.pop(mine) in databases.values()
        return True


def _write(pipe: Any, key: str, entry: Text | Hash | Members | Scores) -> None:
    if isinstance(entry, Text):
        pipe.set(key, entry.value)
    elif isinstance(entry, Hash):
        pipe.hset(key, mapping=entry.value)
    elif isinstance(entry, Scores):
        pipe.zadd(key, entry.value)
    else:
        pipe.execute_command("SADD" if entry.type == "set" else "RPUSH", key, *entry.value)
    if entry.lifetime_ms:
        pipe.pexpire(key, entry.lifetime_ms)
