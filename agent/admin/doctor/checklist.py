"""The doctor's checks for one installation. A vendor adds its own in `_account_checks`, and only when configured."""

from functools import partial

from agent.admin.accounts.checks import check_account
from agent.admin.doctor import home_checks, install_checks, mail_checks, model_checks, service_checks, workspace_checks
from agent.admin.doctor.findings import Checks
from agent.wiring import Services


def list_checks(services: Services, *, timeout: float, send_alert: bool) -> Checks:
    settings = services.settings
    queues = home_checks.QueueCheck(services.state, services.store, services.vitals, services.enqueue, timeout)
    return {
        "settings": partial(home_checks.settings_files, settings, services.redact, services.pause),
        "redis": partial(home_checks.redis, settings, services.store, services.ledger),
        "pipeline queue": partial(queues.check, task="tick", vital="tick"),
        "clones queue": partial(queues.check, task="pulse", vital="clones"),
        **_account_checks(services, timeout),
        "models": partial(model_checks.models, settings, services.vitals, timeout),
        "alerts": partial(service_checks.alerts, settings, send=send_alert),
        "vault": partial(home_checks.vault, services.vault),
        "code": partial(workspace_checks.code, services.code_runner),
        "memory": partial(home_checks.memory, services.memory),
        "conversations": partial(home_checks.conversations, settings.home),
        **{f"mcp {name}": partial(service_checks.mcp_server, name, settings, timeout) for name in settings.mcp},
    }


def _account_checks(services: Services, timeout: float) -> Checks:
    settings = services.settings
    with_timeout: dict[str, object] = {
        name: section.model_copy(update={"timeout_seconds": timeout})
        for name in ("google", "caldav", "mailbox")
        if name in settings.model_fields_set and (section := getattr(settings, name))
    }
    with_timeout["accounts"] = {
        name: account.model_copy(update={"timeout_seconds": timeout}) for name, account in settings.accounts.items()
    }
    services = Services(settings.model_copy(update=with_timeout), services.enqueue, services.clock)
    checks: Checks = {}
    server = services.shared_server if services.has_shared_server else None
    checks["clock"] = partial(install_checks.clock, server, settings.loop.clock_tolerance, services.clock)
    checks["install"] = partial(install_checks.install, server, services.state, services.install_records)
    if settings.has_google:
        from agent.admin.google.checks import google_checks

        checks |= google_checks(services.google, settings)
    for name in settings.accounts:
        checks[f"account {name}"] = partial(check_account, name, services.settings, services.try_account)
    if settings.google.read_calendars or any(each.caldav_url or each.ics_url for each in settings.accounts.values()):
        from agent.admin.doctor import appointment_checks

        checks["appointments"] = partial(appointment_checks.appointments, services.appointments, services.clock)
        for name in (name for name, account in settings.accounts.items() if account.caldav_url):
            calendars = services.caldav_appointments(name)
            checks[f"calendars of {name}"] = partial(appointment_checks.default_calendar, name, calendars)
    if settings.messengers:
        from agent.admin.messengers.checks import messenger_checks

        checks |= messenger_checks(settings, timeout)
    if settings.caldav:
        from agent.admin.caldav.checks import calendar

        checks["calendar"] = partial(calendar, settings.caldav)
    if settings.search.provider:
        from agent.admin.doctor.search_check import search

        checks["search"] = partial(search, settings.search, timeout)
    if settings.mailbox:
        from agent.admin.mail.checks import mailbox_checks
        from agent.channels.mail.domains import Dns

        checks |= mailbox_checks(settings.mailbox, settings.owner.emails, Dns(settings.mail.nameservers))
    elif services.settings.has_mail:
        checks["inbox"] = partial(mail_checks.inbox, services.mailbox, settings.owner.emails)
        checks["sender check"] = partial(
            mail_checks.sender, services.mailbox, services.mail_filter, settings.owner.emails
        )
    return checks
