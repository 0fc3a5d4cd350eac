"""Tools that belong to no toolset."""

from agent.clones.clone import Clone
from agent.clones.paging import WRITTEN_BY_RUN, later_page
from agent.clones.tool import Result, tool
from agent.text.catalog import Reason, verbatim


@tool(reads="own", speaks=True)
def give_up(clone: Clone, reason: str) -> str:
    """End as failed, when the job cannot be done."""
    clone.fail(verbatim(reason.strip()) if reason.strip() else Reason(code="clones.gave_up"))
    return "Given up."


@tool(reads="own", read_only=True)  # the first page has exposed the run, if any could
def read_more(clone: Clone, result: str, page: int) -> Result:
    """Another page of a cut result."""
    return Result(later_page(clone.attempt, result, page), written_by_run=result.startswith(WRITTEN_BY_RUN))
