"""A file as a model can read it, and the limits of reading one."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from agent.core.errors import InputError

LARGEST_FILE = 50 * 2**20
LONGEST_TEXT = 5_000_000  # characters; a sheet of 20,000 rows has about 2 million
MOST_PICTURES = 8  # in one reading
_MOST_NAMED = 20


class Document(BaseModel, frozen=True):
    text: str = ""
    notes: tuple[str, ...] = ()  # what the text leaves out or may get wrong; these are never condensed away
    pictures: tuple[str, ...] = ()  # in base64


def check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"The file is larger than {LARGEST_FILE // 2**20} MiB, which is the most that can be read.")


def check_length(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise InputError(f"The file's text is longer than {LONGEST_TEXT:,} characters. Use code, or a part of it.")
    return text


def page_numbers(part: str, count: int) -> list[int]:
    """From "3", "2-5" or "1, 4-6". A range that runs past the end stops there."""
    numbers: list[int] = []
    for piece in part.split(","):
        span = re.fullmatch(r"\s*(\d{1,6})\s*(?:[-–]\s*(\d{1,6})\s*)?", piece)
        if not span or not 1 <= int(span[1]) <= min(count, int(span[2] or span[1])):
            raise InputError(f"Give part as pages, such as 2-5. The file has {count}.")
        numbers += range(int(span[1]), min(count, int(span[2] or span[1])) + 1)
    return sorted(set(numbers))


def as_ranges(numbers: Sequence[int]) -> str:
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return first_few([str(first) if first == last else f"{first}-{last}" for first, last in spans])


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
