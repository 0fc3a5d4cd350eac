"""How well memory is recalled by keywords alone and with meaning, and what a large memory and vault cost.

    python -m benchmarks.recall [--embedder NAME] [--scale]

The set is small and model-labelled: a model wrote each memory and its three questions, half in English and half in
Chinese. Two of the three questions avoid the memory's words on purpose.
It shows the difference between the two searches, not how either does on a real owner's memory.
"""

import argparse
import json
import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate
from pathlib import Path
from zoneinfo import ZoneInfo

import psutil

from agent.core.errors import InputError
from agent.knowledge.embedder import DEFAULT_MODEL, load_model
from agent.knowledge.meaning import Meaning
from agent.knowledge.memory import Memory
from agent.knowledge.records import Records, Row
from agent.knowledge.vault import Vault
from agent.knowledge.words import index_terms

DATA = Path(__file__).with_name("data") / "recall.jsonl"
KINDS = ("same words", "other words", "other language")
NOW = datetime(2027, 1, 5, tzinfo=UTC)
MEMORIES, NOTES, ROWS = 100_000, 10_000, 2000


def measure_recall(memory: Memory) -> None:
    cases = [json.loads(line) for line in DATA.read_text(encoding="utf-8").splitlines()]
    labelled = {memory.add(case["memory"], source="set", now=NOW).id: case for case in cases if "memory" in case}
    memory.backfill(len(labelled))
    recall = partial(memory.relevant, limit=5, exposed=False)  # as at the start of a run
    for kind in KINDS:
        found = {id: [entry.id for entry in recall(case[kind])] for id, case in labelled.items()}
        first, among = sum(ids[:1] == [id] for id, ids in found.items()), sum(id in ids for id, ids in found.items())
        others = sum(map(len, found.values())) - among
        print(
            f"  {kind:15} first {first}/{len(found)}, in the first five {among}/{len(found)}, other memories {others}"
        )
    unrelated = [case["unrelated"] for case in cases if "unrelated" in case]
    print(f"  {'unrelated':15} found nothing {sum(not recall(query) for query in unrelated)}/{len(unrelated)}")
    timed("a search", partial(memory.search, "Where does my mother live?"))
    use = psutil.Process().memory_full_info()
    print(
        f"  this process: {use.rss / 1e6:.0f} MB resident, {(use.rss - use.shared) / 1e6:.0f} MB of it not mapped files"
    )


def measure_scale(folder: Path, embedder: str) -> None:
    """Made-up words, as unevenly used as real ones."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def prose(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    memory = Memory(folder / "large.db")
    memory.recent(1)
    with closing(sqlite3.connect(memory.path)) as database, database:  # In one transaction, to be quick.
        for id in range(1, MEMORIES + 1):
            text = prose(15)
            database.execute("INSERT INTO entries VALUES (?, ?, ?, '', 0, ?)", (id, text, NOW.isoformat(), id))
            database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (id, index_terms(text)))
            if embedder:
                vector = (id, load_model(embedder).id, chance.randbytes(384))
                database.execute("INSERT INTO vectors VALUES (?, ?, ?)", vector)
    print(f"{MEMORIES:,} memories, {memory.path.stat().st_size / 1e6:.0f} MB")
    timed("add", lambda: memory.add(prose(15), source="", now=NOW))
    timed("a rare word", partial(memory.search, words[5000]))
    timed("the commonest word", partial(memory.search, words[0]))
    timed("a mail of 500 words", partial(memory.search, prose(500)))
    if embedder:
        timed("a rare word, with meaning", partial(Memory(memory.path, Meaning(embedder)).search, words[5000]))

    vault = Vault(folder / "vault")
    vault.lay_out("en")
    for number in range(NOTES):
        (vault.root / f"notes/{number}.md").write_text(prose(250))
    print(f"{NOTES:,} notes of 2 KB")
    timed("search", partial(vault.search, f"{words[0]} {words[5000]}"))
    timed("the planner's reading", vault.planning_notes)

    records = Records(vault.root, ZoneInfo("UTC"))
    for number in range(ROWS):
        records.write_row(Row(str(number), NOW, prose(6), "task", 1, "done"))
    print(f"{ROWS:,} rows in a day's log")
    timed("one more", partial(records.write_row, Row("last", NOW, "Title", "task", 1, "done")))


def timed(label: str, action: Callable[[], object]) -> None:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    print(f"  {label}: {statistics.median(seconds) * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--embedder", default=DEFAULT_MODEL, help="a downloaded model's name, or a folder")
    parser.add_argument("--scale", action="store_true", help="also time a large memory, vault and log")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print("Keywords alone")
        measure_recall(Memory(Path(folder, "memory.db")))
        print("With meaning")
        try:
            load_model(options.embedder)
        except InputError as error:
            print(f"  not measured: {error}")
            options.embedder = ""
        else:
            measure_recall(Memory(Path(folder, "memory.db"), Meaning(options.embedder)))
        if options.scale:
            measure_scale(Path(folder), options.embedder)


if __name__ == "__main__":
    main()
