"""SearXNG, Tavily and Brave, under /searxng, /tavily and /brave. All three search the same few documents."""

import html
from typing import NamedTuple

from agent.sandbox.wire import Json, Refusal, Request, Response, Route

_TAVILY_FIELDS = {"query", "search_depth", "max_results", "topic", "include_answer", "include_raw_content"}


class Document(NamedTuple):
    title: str
    url: str
    text: str


class WebSearch:
    api_key = "search-sandbox-dummy"

    def __init__(self) -> None:
        self.documents: list[Document] = []
        self.queries: list[str] = []  # those that were answered, and so billed
        self.credits = 1000
        self.json_enabled = True  # a new SearXNG has it off
        self.engines = {"duckduckgo": True, "wikipedia": True}  # whether each is up

    def add(self, title: str, url: str, text: str) -> None:
        self.documents.append(Document(title, url, text))

    def routes(self) -> list[Route]:
        return [
            Route("search.searxng", "GET", "/searxng/search", self._searxng),
            Route("search.tavily", "POST", "/tavily/search", self._tavily),
            Route("search.brave", "GET", "/brave/res/v1/web/search", self._brave),
        ]

    def _find(self, query: str) -> list[Document]:
        self.queries.append(query)
        words = query.casefold().split()
        return [
            each for each in self.documents if any(word in f"{each.title} {each.text}".casefold() for word in words)
        ]

    def _searxng(self, request: Request) -> Json | Response:
        if request.param("format") != "json":
            return Response(200, b"<!DOCTYPE html><title>SearXNG</title>", {"Content-Type": "text/html"})
        if not self.json_enabled:
            return Response(403, b"<!doctype html><title>403 Forbidden</title>", {"Content-Type": "text/html"})
        if not (query := request.param("q")):
            return Response.json({"error": "No query"}, 400)
        found = self._find(query) if any(self.engines.values()) else []
        return {
            "query": query,
            "results": [{"url": each.url, "title": each.title, "content": each.text} for each in found],
            "unresponsive_engines": [[name, "timeout"] for name, is_up in self.engines.items() if not is_up],
        }

    def _tavily(self, request: Request) -> Json | Response:
        def refuse(status: int, message: str) -> Response:
            return Response.json({"detail": {"error": message}}, status)

        if request.bearer != self.api_key:
            return refuse(401, "Unauthorized: missing or invalid API key.")
        body = request.json()
        if request.headers.get("content-type") != "application/json" or body.keys() - _TAVILY_FIELDS:
            raise Refusal(422, "The body is not a search request")
        if not 0 < len(body.get("query", "")) <= 400 or not 0 <= body.get("max_results", 5) <= 20:
            return refuse(400, "The query or max_results is out of range.")
        if (cost := 2 if body.get("search_depth") == "advanced" else 1) > self.credits:
            return refuse(432, "This request exceeds your plan's set usage limit.")
        self.credits -= cost
        found = self._find(body["query"])[: body.get("max_results", 5)]
        return {"results": [{"url": each.url, "title": each.title, "content": each.text} for each in found]}

    def _brave(self, request: Request) -> Json | Response:
        def refuse(status: int, code: str) -> Response:
            return Response.json({"type": "ErrorResponse", "error": {"status": status, "code": code}}, status)

        query, count = request.param("q"), request.param("count", "20")
        if request.headers.get("x-subscription-token") != self.api_key:
            return refuse(422, "SUBSCRIPTION_TOKEN_INVALID")
        if not 0 < len(query) <= 400 or len(query.split()) > 50 or not (count.isdecimal() and 1 <= int(count) <= 20):
            return refuse(422, "VALIDATION")
        if self.credits < 1:
            return refuse(402, "USAGE_LIMIT_EXCEEDED")
        self.credits -= 1
        results = [
            {"url": each.url, "title": each.title, "description": f"<strong>{html.escape(each.text)}</strong>"}
            for each in self._find(query)[: int(count)]
        ]
        return {"type": "search", **({"web": {"results": results}} if results else {})}
