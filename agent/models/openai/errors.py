"""Say whose fault an error is. Codes decide where there are any: Gemini mentions billing even for a minute's limit."""

import re
from dataclasses import dataclass
from typing import Any

from agent.models.http import seconds_to_wait
from agent.models.messages import Json
from agent.models.provider import AccountProblem, BadRequest, ContextTooSmall, ProblemKind, Unavailable
from agent.text.strings import one_line

_BY_CODE: dict[str, ProblemKind] = {
    "insufficient_quota": "credit",
    "billing_hard_limit_reached": "credit",
    "exceeded_current_quota_error": "credit",  # Kimi
    "arrearage": "credit",  # Qwen
    "invalid_api_key": "key",
    "api_key_invalid": "key",  # Gemini, with status 400
    "model_not_found": "model",
    "failed_precondition": "region",  # Gemini
}
_BY_STATUS: dict[int, ProblemKind] = {401: "key", 402: "credit", 403: "region", 404: "model"}
_BY_WORDS: dict[ProblemKind, str] = {  # in a 400 that has no code of its own
    "key": r"valid api key|api key (not valid|expired)",
    "model": r"model not exist|not a valid model|does not support tools",
}
_TOO_LONG = (
    r"context[ _](length|size|window)|prompt is too long|(input token count|token limit)"
    r"|range of input length|too many tokens"
)
_OWN_MISTAKE = r"failed to parse (tool call|input)|image input is not supported"  # llama.cpp answers these with 500


@dataclass(frozen=True)
class ApiError:
    status: int
    message: str
    codes: tuple[str, ...] = ()
    is_daily_quota: bool = False
    retry_after: int = 0

    @property
    def is_about_the_request(self) -> bool:
        no_route_for_images = self.status == 404 and self._says("support image")  # OpenRouter
        return self.status in (400, 413, 422) or self._says(_OWN_MISTAKE) or no_route_for_images

    def exception(self, label: str) -> Exception:
        kinds = [_BY_CODE[code] for code in self.codes if code in _BY_CODE]
        kinds += [kind for kind, words in _BY_WORDS.items() if self.status == 400 and self._says(words)]
        flagged = self.status == 403 and self._says("moderation|flagged")  # OpenRouter, of this one input
        if self.is_daily_quota:
            kinds.append("credit")
        if kind := next(iter(kinds), None if flagged else _BY_STATUS.get(self.status)):
            return AccountProblem(kind, f"{self.status} {self.message}")
        if self.is_about_the_request or flagged:
            too_long = self.status == 413 or "context_length_exceeded" in self.codes or self._says(_TOO_LONG)
            refusal = ContextTooSmall if too_long else BadRequest
            return refusal(f"{label} refused the request ({self.status}): {self.message}")
        return Unavailable(f"answered {self.status}", retry_after=self.retry_after)

    def _says(self, words: str) -> bool:
        return re.search(words, self.message, re.IGNORECASE) is not None


def read_error(status: int, body: Any, retry_after: str = "") -> ApiError:
    """Gemini wraps an error in a list. OpenRouter sends one with status 200, and the real status as its code."""
    body = body[0] if isinstance(body, list) and body else body
    error = body.get("error", body) if isinstance(body, dict) else {}
    fields: Json = error if isinstance(error, dict) else {"message": error}
    details = _dicts(fields.get("details"))
    code = str(fields.get("code"))
    if status == 200:
        status = int(code) if code.isdecimal() and len(code) == 3 else 502
    quotas = [str(each.get("quotaId")) for detail in details for each in _dicts(detail.get("violations"))]
    codes = (code, fields.get("type"), fields.get("status"), *(detail.get("reason") for detail in details))
    delay = next((str(detail["retryDelay"]) for detail in details if "retryDelay" in detail), retry_after)
    return ApiError(
        status=status,
        message=one_line(str(fields.get("message") or ""), 400),
        codes=tuple(str(each).lower() for each in codes if each),
        is_daily_quota=any("PerDay" in quota for quota in quotas),
        retry_after=seconds_to_wait(delay),
    )


def _dicts(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
