"""The line of health for one of the owner's accounts."""

from agent.core.settings import Settings
from agent.store.accounts import AccountVitals
from agent.text.catalog import reason
from agent.watch.lines import Check, Severity


def account_check(name: str, vitals: AccountVitals, settings: Settings) -> Check:
    words = settings.translate
    for part in settings.accounts[name].parts:
        if trouble := vitals.trouble(name, part):
            detail = words("accounts.down", name=name, part=reason(f"accounts.part_{part}"))
            fix = words(trouble.fix or "health.fix_doctor")
            # The mildest severity: it stops nothing else, so it must not stand in for another fault's alert.
            return Check(f"account-{name}", False, detail, fix, words(trouble.cause), Severity.WARNING)
    return Check(f"account-{name}", True, words("accounts.not_down", name=name))
