"""Find the words in which Morrow takes on later work, with no model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from agent.core.errors import InputError
from agent.promises import wording
from agent.promises.advice import is_advice
from agent.promises.numbers import read_number
from agent.promises.sentences import Sentence, split_sentences
from agent.promises.times import find_time
from agent.text.strings import tidy_lines

MAX_TEXT = 200_000
_TIME_SEARCH_CHARS = 1_000  # How far into a promise its time is looked for.
_MIN_OVERLAP = 0.6  # The share of a promise's content that an event must repeat.

_NUMBER = r"\d{1,3}|one|two|three|four|five|six|seven|eight|nine|ten"
_NUMBERED = re.compile(
    rf"(?<![a-z])(?:phase|stage|part|step|round|chapter) ?({_NUMBER})(?![a-z\d])"
    r"|第 ?(\d{1,3}|[一二三四五六七八九十]{1,3}) ?(?:阶段|部分|步|轮|章)|阶段 ?(\d{1,3}|[一二三四五六七八九十])"
)
_FILLER = re.compile(
    r"\b(?:i|we|ll|m|s|will|shall|going|plan|to|the|an?|and|or|but|so|of|on|in|at|by|for|with|about|from|it|its|is|are"
    r"|be|do|this|that|them|then|you|your|my|me|let|know|get|back|again|next|steps?|follow|up|later|once|when|if|as"
    r"|soon|after|today|tonight|tomorrow|morning|afternoon|evening|(?:minute|hour|day|week|month)s?|[ap]m"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d\d?(?::\d\d)?(?:[ap]m)?|\d{4}-\d\d-\d\d)\b"
    r"|后续|下一步|接下来|[今明后][天早晚]|[上中下]午|[早晚]上|下?(?:周|星期)[一二三四五六日]|下周|稍后|一下|一次|继续|跟进"
    r"|[\d一二三四五六七八九十两]{1,3}点半?|[我你您的了再将把给]|(?<=[我天])会",
    re.ASCII,
)


@dataclass(frozen=True)
class Promise:
    words: str  # As written.
    when: datetime | None = None  # In UTC, if it names a future time.
    day: date | None = None  # If it names only a day.
    unclear: bool = False  # It names a time that cannot be read with certainty.


@dataclass(frozen=True)
class _Match:
    first: Sentence
    last: Sentence
    clause: str  # From the promising clause on: a time before it belongs to something else.


def find_promise(text: str, now: datetime, zone: ZoneInfo) -> Promise | None:
    """The first promise in an answer or a mail that Morrow wrote."""
    return next((_promise(text, found, now, zone) for found in _search(text, in_description=False)), None)


def find_next_step(description: str, title: str, now: datetime, zone: ZoneInfo) -> Promise | None:
    """A next step that a task's description spells out, unless it is the task's own job."""
    for found in _search(description, in_description=True):
        promise = _promise(description, found, now, zone)
        if not covers(promise.words, title):
            return promise
    return None


def without_promises(text: str) -> str:
    """The text without the sentences that hold a promise."""
    kept, position = [], 0
    for found in _search(text, in_description=False):
        start, end = found.first.start, found.last.end
        gap = re.compile(r"[ \t\r]*(\n|\Z)?").match(text, end)
        if gap and gap[1] is not None and found.first.opens_line:
            start, end = found.first.line_start, gap.end()
        elif gap:
            end = gap.end() - len(gap[1] or "")
        kept.append(text[position:start])
        position = end
    if not kept:
        return text
    return tidy_lines("".join([*kept, text[position:]]))


def covers(words: str, event_text: str) -> bool:
    """Whether an event's title and description already hold the work that these words promise."""
    promised, event = " ".join(words.lower().split()), " ".join(event_text.lower().split())
    if promised and promised in event and _phase_numbers(promised) <= _phase_numbers(event):
        return True
    wanted, numbers = _keywords(promised), _phase_numbers(promised)
    # "Phase 2 is done, so I'll start Phase 3" promises the higher one.
    if numbers and max(numbers) not in _phase_numbers(event):
        return False
    if not wanted:
        return bool(numbers)
    return len(wanted & _keywords(event)) + bool(numbers) >= _MIN_OVERLAP * (len(wanted) + bool(numbers))


def _search(text: str, *, in_description: bool) -> Iterator[_Match]:
    if len(text) > MAX_TEXT:
        raise InputError(f"the text has {len(text):,} characters and the limit is {MAX_TEXT:,}")
    sentences = split_sentences(text)
    index = 0
    while index < len(sentences):
        sentence = sentences[index]
        plain = sentence.plain
        index += 1
        label = wording.label_end(plain)
        if label == len(plain):
            items = _lines_under_heading(sentences, index)
            if own := _own_steps(plain, [item.plain for item in items], in_description=in_description):
                yield _Match(sentence, items[-1], " ".join([plain, *own]))
            index += len(items)
        elif label is not None:
            if _own_steps(plain[:label], [plain[label:]], in_description=in_description):
                yield _Match(sentence, sentence, plain[max(0, plain.rfind(",", 0, label)) :])
        elif (start := _clause_start(plain, in_description=in_description, first=index == 1)) is not None:
            yield _Match(sentence, sentence, plain[start:])


def _clause_start(plain: str, *, in_description: bool, first: bool) -> int | None:
    if not in_description and (start := wording.commitment_start(plain)) is not None:
        return start
    # A description's first sentence is the job itself, and its "I" is the owner.
    if not (in_description and first) and wording.orders_follow_up(plain):
        return 0
    start = wording.next_step_start(plain)
    if start is None or in_description:
        return start
    label, step = re.split(r"\b(?:is|are|will be)\b|[是为]|$", plain[start:], maxsplit=1)
    return None if is_advice(label, [step]) else start


def _own_steps(label: str, steps: list[str], *, in_description: bool) -> list[str]:
    """Those that are Morrow's to take. A description is written to Morrow, so it holds no advice to the owner."""
    own = [step for step in steps if wording.is_own_work(step)]
    promised = [step for step in own if wording.commitment_start(step) is not None or re.match(r"i\b|我", step)]
    unnamed = [step for step in steps if step not in promised]
    return promised if not in_description and unnamed and is_advice(label, unnamed) else own


def _lines_under_heading(sentences: Sequence[Sentence], start: int) -> Sequence[Sentence]:
    """The list under a heading, or else the one line under it."""
    end = start
    while end < len(sentences):
        item, first = sentences[end], sentences[start]
        if item.line != first.line and not (first.listed and item.listed):
            break
        end += 1
    return sentences[start:end]


def _promise(text: str, found: _Match, now: datetime, zone: ZoneInfo) -> Promise:
    when = find_time(found.clause[:_TIME_SEARCH_CHARS], now, zone)
    return Promise(text[found.first.start : found.last.end], when.moment, when.day, when.unclear)


def _phase_numbers(text: str) -> set[float]:
    return {read_number(match[1] or match[2] or match[3]) for match in _NUMBERED.finditer(text)}


def _keywords(text: str) -> set[str]:
    """Word stems, and pairs of neighbouring Chinese characters."""
    rest = _FILLER.sub(" ", _NUMBERED.sub(" ", text))
    words = {re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word) for word in re.findall(r"[^\W\u3400-\u9fff]+", rest)}
    return words | set(re.findall(r"(?=([\u3400-\u9fff]{2}))", rest))
