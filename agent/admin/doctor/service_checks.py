"""The doctor's checks of the MCP servers and the alert routes."""

from agent.admin.alerts import is_alert_route, send_test_alert
from agent.admin.doctor.findings import Findings, fault, ok, warning
from agent.admin.mcp.servers import list_tools, unmatched_marks
from agent.core.errors import InputError
from agent.core.settings import Settings

_CONNECT = "Run `morrow connect alerts`."


def mcp_server(name: str, settings: Settings, timeout: float) -> Findings:
    try:
        tools = list_tools(name, settings, 2 * timeout)
        yield ok(f"It offers {len(tools)} tools.")
        if unmatched := unmatched_marks(name, settings.mcp[name], tools):
            yield fault(
                f"approve names {', '.join(unmatched)}, which it lacks.", f"`morrow mcp test {name}` lists them."
            )
    except InputError as error:
        yield fault(str(error), f"Check [mcp.{name}] in morrow.toml.")
    except TimeoutError:
        yield fault(f"It listed no tools in {2 * timeout:g} seconds.", "Try it by hand, or a longer --timeout.")


def alerts(settings: Settings, *, send: bool) -> Findings:
    if not settings.alerts.urls:
        yield warning("No route: nobody would hear of an outage.", _CONNECT)
    if not settings.heartbeat.url:  # never pinged from here: a ping says that Morrow is healthy
        yield warning("No heartbeat: if this machine dies, nothing tells you.", _CONNECT)
    for number, url in enumerate(settings.alerts.urls, 1):
        if not is_alert_route(url):
            yield fault(
                f"Route {number} is not an Apprise URL.", "Correct it in alerts.urls: ntfys://ntfy.sh/your-topic."
            )
        elif not send:
            yield ok(f"Route {number} is well formed. --alert sends a test.")
        elif send_test_alert(url, settings):
            yield ok(f"Route {number} took a test alert.")
        else:
            yield fault(f"Route {number} did not take a test alert.", "Check its address and token in alerts.urls.")
