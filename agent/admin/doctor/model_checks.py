"""The doctor's check of the models: each is asked for one small tool call."""

from contextlib import suppress

from agent.admin.doctor.findings import Findings, fault, ok, warning
from agent.core.errors import Outage
from agent.core.settings import Settings
from agent.store.vitals import Vitals


def models(settings: Settings, vitals: Vitals, timeout: float) -> Findings:
    from agent.models.probe import probe  # the price list is slow to load

    failed_providers = set()
    for model in settings.models:
        if model.provider.name in failed_providers:
            continue
        found = probe(settings, model, timeout)
        yield (
            fault(found.problem, found.fix) if found.kind else ok(f"{model.name} made the tool call it was asked for.")
        )
        yield from (warning(text, fix) for text, fix in found.warnings)
        if found.kind in ("key", "credit", "region", "workspace", "unreachable"):  # its other models would say the same
            failed_providers.add(model.provider.name)
    with suppress(Outage):  # the check of Redis names that
        if not failed_providers and (refusal := vitals.holding_off("model")):
            yield warning(f"A worker's last call was refused: {refusal.value}", "If you changed a key, restart Morrow.")
