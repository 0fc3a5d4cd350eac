"""How well a plain yes or no to a request for approval is read: `python -m benchmarks.decisions`.

The answers are model-written and model-labelled, by the author of the rules. The tuning file was written before the
rules and showed two false approvals, which were then mended. The held-out file was written afterwards, and no rule has
been changed for it: a yes or no that is missed is counted and never shown. A false approval is shown, and fails.
"""

import sys
from collections import Counter
from pathlib import Path

from agent.messaging.decisions import read_decision

DATA = Path(__file__).parent / "data"
FILES = ("tuning", "held_out")


def judge(name: str) -> list[tuple[str, str, str]]:
    """Each answer, its label, and how it is read."""
    rows = (line.split("\t") for line in (DATA / f"decisions_{name}.tsv").read_text("utf-8").splitlines())
    decisions = ((words, label, read_decision(words)) for label, words in rows)
    return [(words, label, "other" if not read else "yes" if read.is_yes else "no") for words, label, read in decisions]


def main() -> int:
    is_safe = True
    for name in FILES:
        rows = judge(name)
        labelled = Counter(label for _, label, _ in rows)
        right = Counter(label for _, label, read in rows if label == read)
        false_approvals = [words for words, label, read in rows if read == "yes" != label]
        false_rejections = sum(read == "no" != label for _, label, read in rows)
        print(
            f"{name}: {right['yes']} of {labelled['yes']} yeses read, {right['no']} of {labelled['no']} noes; "
            f"{len(false_approvals)} false approvals in {len(rows) - labelled['yes']}, "
            f"{false_rejections} false rejections in {len(rows) - labelled['no']}",
            *false_approvals,
            sep="\n  ",
        )
        is_safe &= not false_approvals
    return 0 if is_safe else 1


if __name__ == "__main__":
    sys.exit(main())
