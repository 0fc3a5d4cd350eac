"""What each toolset can and cannot do, for the planner, which sees no task's tools."""

from collections.abc import Mapping, Sequence

from agent.clones.tool import Tool
from agent.core.settings import Settings

_ABILITIES = {
    "calendar": "see the owner's appointments, and set, move or cancel Morrow's own tasks",
    "clones": "hand parts of the job to copies that work in parallel",
    "code": "run Python or shell on the task's own files, with no network",
    "files": "read a note or a document, but change none",
    "inbox": "search and read the owner's own inbox and draft replies; mail sent as the owner waits for approval",
    "mail": "write to the owner or others and wait for their answer; mail to others is from Morrow's own address, and "
    "most of it waits for approval",
    "memory": "recall and keep facts about the owner",
    "phone": "learn where the owner's phone last was",
    "skills": "load a skill",
    "vault": "search, read and write the owner's notes, and read earlier results",
    "web": "read public pages, feeds and PDFs, but not sign in, click or run a page's scripts",
    "workspace": "keep files for the length of the task, and copy them to and from the vault",
}


def describe_toolsets(toolsets: Mapping[str, Sequence[Tool]], settings: Settings) -> dict[str, str]:
    """A line for each, true of this installation."""
    offered = {tool.name for tools in toolsets.values() for tool in tools}
    abilities = dict(_ABILITIES)
    can_search = "search_web" in offered or settings.models_for("deep")[0].provider.web_tools
    abilities["web"] += "; it can search" if can_search else "; it cannot search, so give the task its URLs"
    if "send_mail" not in offered:
        abilities["mail"] = "write to the owner or ask them a question, and nobody else"
    if "run_code" not in offered:
        abilities["code"] = "cannot run code on this machine"
    lines = {
        name: f"{abilities.get(name, 'has these tools')} ({', '.join(tool.name for tool in tools)})"
        for name, tools in toolsets.items()
        if tools
    }
    for name, server in settings.mcp.items():
        by_name = "" if name in settings.default_tools else ", which a task gets only by naming it"
        lines[name] = f"{server.purpose or 'another service'}{by_name}"
    return dict(sorted(lines.items()))
