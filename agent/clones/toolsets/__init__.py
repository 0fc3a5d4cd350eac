"""The built-in toolsets. A clone is sent only the schemas of those it was granted."""

from collections.abc import Set

from agent.clones.tool import Tool
from agent.clones.toolsets import calendar, general, mail, memory, phone, spawn, vault, web

TOOLSETS: dict[str, tuple[Tool, ...]] = {
    "calendar": (calendar.list_events, calendar.schedule_task, calendar.change_task),
    "clones": (spawn.spawn_clone,),
    "files": (vault.read_file,),
    "mail": (mail.send_mail, mail.reply, mail.search_mail, mail.read_mail),
    "memory": (memory.remember, memory.recall, memory.forget),
    "phone": (phone.locate_owner,),
    "skills": (general.read_skill,),
    "vault": (vault.search_notes, vault.read_file, vault.write_note),
    "web": (web.web_search, web.web_fetch),
}
_READ_ONLY = {
    *("list_events", "search_mail", "read_mail", "recall", "search_notes", "read_file", "locate_owner"),
    *("web_search", "web_fetch"),
}


def tools_for(toolsets: Set[str], *, read_only: bool) -> list[Tool]:
    granted = [tool for name in toolsets for tool in TOOLSETS.get(name, ()) if not read_only or tool.name in _READ_ONLY]
    has_long_results = bool(toolsets - {"web", "phone"})
    return [*granted, general.give_up, *([general.read_more] if has_long_results else [])]
