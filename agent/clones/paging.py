"""A long tool result is kept whole, and shown to the model one page at a time."""

from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.runs.attempt import Attempt

PAGE = 12_000  # characters
WRITTEN_BY_RUN = "own-"  # begins the name of such a result, so that its later pages are treated alike
_SLACK = 500  # a second page is not worth a turn for less
_LONGEST_RESULT = 100 * PAGE


def first_page(attempt: Attempt, text: str, *, written_by_run: bool) -> str:
    if len(text) <= PAGE + _SLACK:
        return text
    name = (WRITTEN_BY_RUN if written_by_run else "") + stable_key(text)[:8]
    dropped = f"\n[The whole result has {len(text):,} characters; the rest was not kept.]"
    kept = text if len(text) <= _LONGEST_RESULT else text[: _LONGEST_RESULT - len(dropped)] + dropped
    attempt.save_checkpoint(f"result:{name}", kept)
    return _page(kept, name, 1)


def later_page(attempt: Attempt, name: str, page: int) -> str:
    text = attempt.checkpoint(f"result:{name}")
    if text is None:
        raise InputError("No result was cut under that name.")
    return _page(text, name, page)


def _page(text: str, name: str, page: int) -> str:
    pages = -(-len(text) // PAGE)
    if not 1 <= page <= pages:
        raise InputError(f"That result has pages 1 to {pages}.")
    note = f"[Cut: page {page} of {pages}. For the next, read_more(result={name!r}, page={page + 1}).]"
    return f"{text[(page - 1) * PAGE : page * PAGE]}\n{note if page < pages else '[Last page.]'}"
