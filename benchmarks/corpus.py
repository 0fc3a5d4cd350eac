"""Print how well Morrow reads a folder of public mail: `python -m benchmarks.corpus [FOLDER]`, or set MORROW_CORPUS.

The folder holds mail/manifest.jsonl, with one row a file. Exits 1 when a target is missed.
"""

import html
import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from agent.channels.mail.filter import is_automatic
from agent.channels.mail.parse import Mail, parse_mail
from agent.channels.mail.words import own_words
from agent.core.errors import InputError

Results = dict[str, dict[str, bool]]  # For each figure, whether each file that it covers came out right.

PARSED = "parsed"
READ = "stated subject and body read right"
ROBOTS = "bounces and auto-replies known as automatic"
PEOPLE = "people not taken for a robot"
FILES = "stated attachments found"
REPLIES = "replies cut as their source cuts them"


def measure(corpus: Path) -> Results:
    results: Results = defaultdict(dict)
    for line in (corpus / "mail" / "manifest.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        try:
            mail = parse_mail(_as_message(row["format"], (corpus / "mail" / row["file"]).read_bytes()))
        except InputError:
            mail = Mail()
        for figure, right in _check(row, mail).items():
            results[figure][row["file"]] = right
    return results


def wrong(files: dict[str, bool]) -> list[str]:
    return [name for name, right in files.items() if not right]


def missed_targets(results: Results) -> list[str]:
    allowed = {PARSED: 0, READ: 2, ROBOTS: len(results[ROBOTS]) // 10, PEOPLE: 0}
    return [figure for figure, most in allowed.items() if not results[figure] or len(wrong(results[figure])) > most]


def _as_message(form: str, content: bytes) -> bytes:
    if form == "eml":
        return content
    kind = "html" if form == "html-body" else "plain"
    return f"Subject: Re: sample\nContent-Type: text/{kind}; charset=utf-8\n\n".encode() + content


def _check(row: dict[str, Any], mail: Mail) -> dict[str, bool]:
    checks = {PARSED: bool(mail.headers)}
    subject, body = row.get("expected_subject"), row.get("body_contains") or row.get("body_contains_any_part")
    if subject is not None or body:
        same_subject = subject is None or _squeezed(subject) == _squeezed(mail.subject)
        checks[READ] = same_subject and _squeezed(body or "") in _squeezed(mail.text)
    if row["kind"] in ("bounce", "auto-reply"):
        checks[ROBOTS] = is_automatic(mail)
    if row["kind"] == "human":
        checks[PEOPLE] = not is_automatic(mail)
    if names := row.get("expected_attachment_names"):
        checks[FILES] = set(names) <= {attachment.name for attachment in mail.attachments}
    if reply := row.get("expected_reply"):
        # The sources disagree about signatures, so the text counts with or without one.
        checks[REPLIES] = _squeezed(reply) in (_squeezed(mail.new_text), _squeezed(own_words(mail)))
    return checks


def _squeezed(text: str) -> str:
    return "".join(html.unescape(text).split())


def main() -> None:
    folder = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("MORROW_CORPUS")
    if not folder:
        sys.exit(__doc__)
    results = measure(Path(folder))
    for figure, files in results.items():
        print(f"{len(files) - len(wrong(files)):3} of {len(files):3}  {figure}")
        for name in wrong(files):
            print(f"{'':12}not {name}")
    if missed := missed_targets(results):
        sys.exit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
