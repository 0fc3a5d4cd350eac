"""The doctor's checks that need a remote server to compare with: the clock, and a second install."""

from datetime import timedelta

from agent.admin.doctor.findings import Findings, fault, ok, warning
from agent.core.clock import Clock
from agent.core.errors import Outage, Rejected
from agent.core.install import SharedServer, host_of
from agent.core.state import StateFile
from agent.runs.continuity import clock_error, wrong_clock
from agent.runs.store_check import known_names
from agent.store.install import InstallRecords
from agent.text.catalog import reason, translate


def clock(server: SharedServer | None, tolerance: timedelta, now: Clock) -> Findings:
    began = now()
    try:
        view = server.view() if server else None
    except (Outage, Rejected):  # the server's own check names the cause
        yield warning("The clock is unchecked: the server does not answer.")
        return
    if view is None or view.time is None:
        yield ok("The clock is unchecked: no remote calendar tells the time.")
    elif error := clock_error(view, began, now(), tolerance):
        yield fault(wrong_clock(error).words("en"), translate("en", "recovery.fix_clock"))
    else:
        yield ok("It agrees with the server's.")


def install(server: SharedServer | None, state_file: StateFile, records: InstallRecords) -> Findings:
    if server is None:
        yield ok("A second install is unchecked: neither the calendar nor a mailbox is on a server.")
        return
    try:
        holder = server.view().install
        state = state_file.read()
        is_ours = holder in state.install_names or (holder and holder in known_names(state, records.state_copy()))
    except (Outage, Rejected):  # as above
        yield warning("A second install is unchecked: the server or Redis does not answer.")
        return
    if is_ours:
        yield ok("This install holds the account.")
    elif holder and not state.take_over:
        standby = reason("recovery.standby", host=host_of(holder))
        yield fault(standby.words("en"), translate("en", "recovery.fix_standby"))
    elif state.install_names and not state.take_over:
        yield warning(
            "A second install is unchecked: the server has not kept this one's name.",
            "Let Morrow's account change the calendar's description. On Google it must own the calendar.",
        )
    else:
        yield ok("This install takes the account when it starts.")
