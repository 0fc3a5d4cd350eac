"""`search_web`, in the `web` toolset when a search service is set."""

from datetime import timedelta
from decimal import Decimal

from agent.clones.budget import Budget
from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.search.client import SearchClient, checked_query
from agent.search.service import Results, SearchError
from agent.store.notices import Notices
from agent.text.characters import strip_unseen
from agent.text.strings import escape_markdown, one_line

_SNIPPET = 800  # characters
_REMIND_AFTER = timedelta(days=1)


class SearchTools:
    def __init__(self, client: SearchClient, budget: Budget, notices: Notices) -> None:
        self._client = client
        self._budget = budget
        self._notices = notices

    @tool(read_only=True)
    async def search_web(self, clone: Clone, query: str) -> str:
        """Search the web; fetch_page reads a hit."""
        try:
            results = await self._search_within_budget(clone, checked_query(query))
        except SearchError as error:
            if error.needs_owner:  # the model may well finish without saying so
                translate = clone.attempt.settings.translate
                text = translate("search.failed", cause=escape_markdown(translate(error.reason)))
                self._notices.tell(f"search:{error.reason.code}", text, quiet_for=_REMIND_AFTER)
            raise InputError(error.reason) from None
        hits = [f"{one_line(hit.title)}\n{hit.url}\n{one_line(hit.snippet, _SNIPPET)}".strip() for hit in results.hits]
        if results.engines_down:
            hits.append(f"[Results may be missing. These engines are down: {', '.join(results.engines_down)}]")
        return strip_unseen("\n\n".join(hits))[0] or "No results. Try other words."

    async def _search_within_budget(self, clone: Clone, query: str) -> Results:
        """The price is held first, so a crash or a lost answer counts as a search."""
        name, cost = self._client.name, self._client.price
        if not cost:
            return await self._client.search(query)
        hold = await self._budget.reserve(clone.attempt.lease, clone.run, name, cost, cost)
        try:
            return await self._client.search(query)
        except SearchError as error:
            cost = cost if error.maybe_billed else Decimal(0)
            raise
        finally:
            self._budget.settle(name, hold, cost)
            clone.conversation.cost += cost
