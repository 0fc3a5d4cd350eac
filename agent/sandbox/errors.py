"""A refusal in each service's own wording."""

from agent.sandbox.wire import Json, Refusal, Response

GOOGLE_REASONS = {
    400: "invalid",
    401: "authError",
    403: "forbidden",
    404: "notFound",
    409: "duplicate",
    410: "deleted",
    412: "conditionNotMet",
    413: "uploadTooLarge",
    429: "rateLimitExceeded",
}
CLAUDE_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def worded(name: str, refusal: Refusal, retry_after: float | str | None = None) -> Response:
    status, message, reason = refusal.status, refusal.message, refusal.reason
    body: Json
    match name.partition(".")[0]:
        case "calendar" | "gmail":
            reason = reason or GOOGLE_REASONS.get(status, "backendError")
            domain = "usageLimits" if reason.endswith("Exceeded") else "global"
            detail = {"domain": domain, "reason": reason, "message": message}
            body = {"error": {"code": status, "message": message, "errors": [detail]}}
        case "oauth":
            reason = reason or ("invalid_grant" if status < 429 else "temporarily_unavailable")
            body = {"error": reason, "error_description": message}
        case "claude":
            error: Json = {"type": CLAUDE_TYPES.get(status, "api_error"), "message": message}
            if reason in CLAUDE_TYPES.values():
                error["type"] = reason
            elif reason:
                error["details"] = {"error_code": reason}
            body = {"type": "error", "error": error}
        case "telegram":
            body = {"ok": False, "error_code": status, "description": message}
            body |= {"parameters": {"retry_after": retry_after}} if retry_after else {}
        case "openai":
            return _openai(name.partition(".")[2], refusal)
        case _:
            body = {"error": True, "reason": message}
    return Response.json(body, status)


def _openai(dialect: str, refusal: Refusal) -> Response:
    """For Gemini's 429, `reason` is the id of the quota."""
    status, message, reason = refusal.status, refusal.message, refusal.reason
    if dialect == "gemini":
        quota: list[Json] = [{"violations": [{"quotaId": reason}]}, {"retryDelay": "600s"}]
        error = {"code": status, "message": message, "details": quota if status == 429 else [{"reason": reason}]}
        return Response.json([{"error": error}], status)
    if dialect == "openrouter":
        return Response.json({"error": {"code": status, "message": message}}, 200 if status >= 429 else status)
    return Response.json({"error": {"message": message, "type": reason or "error", "code": reason}}, status)
