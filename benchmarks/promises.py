"""Precision and recall of the promise finder: `python -m benchmarks.promises`.

The sentences are model-written and model-labelled. The rules were tuned on one file. The other was written before any
rule, by the same author, and its errors are never shown, so that it stays a fair measure.
"""

import sys
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from agent.promises.finder import find_promise

DATA = Path(__file__).parent / "data"
NOW = datetime(2027, 1, 4, 2, tzinfo=UTC)
ZONE = ZoneInfo("Asia/Shanghai")
TARGET = 0.9


def judge(name: str) -> list[tuple[str, bool, bool]]:
    """Each sentence, whether it is a promise, and whether the finder says so."""
    rows = (line.split("\t") for line in (DATA / f"promises_{name}.tsv").read_text("utf-8").splitlines())
    return [(sentence, label == "promise", find_promise(sentence, NOW, ZONE) is not None) for label, sentence in rows]


def main() -> int:
    reached = True
    for name in ("tuning", "held_out"):
        rows = judge(name)
        right = sum(labelled and found for _, labelled, found in rows)
        promises, finds = sum(row[1] for row in rows), sum(row[2] for row in rows)
        precision, recall = right / max(finds, 1), right / promises
        print(
            f"{name}: {len(rows)} sentences, "
            f"precision {precision:.3f} ({right}/{finds}), recall {recall:.3f} ({right}/{promises})"
        )
        reached &= min(precision, recall) >= TARGET
        if name == "tuning":
            for sentence, labelled, found in rows:
                if labelled != found:
                    print(f"  {'missed' if labelled else 'wrongly found'}: {sentence}")
    return 0 if reached else 1


if __name__ == "__main__":
    sys.exit(main())
