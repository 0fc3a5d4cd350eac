"""Say whose fault an error from the Messages API is."""

import re

import anthropic

from agent.models.http import seconds_to_wait
from agent.models.provider import AccountProblem, BadRequest, ContextTooSmall, ProblemKind, Unavailable
from agent.text.strings import one_line

# Many of an account's problems come as a plain 400, and only their words tell them from a bad request.
_ACCOUNT_PROBLEMS: dict[ProblemKind, str] = {
    "workspace": r"anthropic-workspace-id|\bworkspace\b.{0,60}(not found|archived)",
    "credit": r"credit balance|billing|usage limit|\bspend|accept.{0,60}terms"
    r"|(organization|account).{0,30}(disabled|suspended)",
    "web_tools": r"web_(search|fetch)_\d{8}|web (search|fetch).{0,40}not (enabled|available)",
}
_BY_STATUS: dict[int, ProblemKind] = {401: "key", 402: "credit", 403: "region", 404: "model"}
_TOO_LONG = re.compile(r"prompt is too long|context (window|size|length|limit)", re.IGNORECASE)


def classify(error: anthropic.APIStatusError, label: str) -> Exception:
    detail = error.body.get("error") if isinstance(error.body, dict) else None
    status, said = error.status_code, one_line(str(detail.get("message", "")), 400) if isinstance(detail, dict) else ""
    by_words = (kind for kind, words in _ACCOUNT_PROBLEMS.items() if re.search(words, said, re.IGNORECASE))
    if kind := next(by_words if status in (400, 403, 404, 429) else iter(()), _BY_STATUS.get(status)):
        return AccountProblem(kind, f"{status} {said}")
    if status in (400, 413, 422):
        refusal = ContextTooSmall if status == 413 or _TOO_LONG.search(said) else BadRequest
        return refusal(f"{label} refused the request ({status}): {said}")
    return Unavailable(f"answered {status}", retry_after=seconds_to_wait(error.response.headers.get("retry-after", "")))
