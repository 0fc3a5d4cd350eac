"""How each kind of HeldAction is carried out once the owner has approved it. A feature adds its line here.

Reach a part inside the lambda, so that it is imported only when an action of its kind is approved.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from agent.agenda.task_changes import TaskChange
from agent.core.appointments import AppointmentChange
from agent.messaging.held import Kind

if TYPE_CHECKING:
    from agent.wiring import Services


def held_kinds(services: Services) -> dict[str, Kind]:
    return {
        "repeat": Kind(lambda action, approval: services.recurring_tasks.create_approved(action.payload)),
        "settings": Kind(lambda action, approval: services.preferences.apply_approved(action.payload)),
        "appointment": Kind(
            lambda action, _: services.appointments.apply(AppointmentChange.model_validate(action.payload))
        ),
        "owner mail": Kind(lambda action, approval: services.owner_mail.send(action)),
        "call": Kind(lambda action, approval: services.approved_calls.schedule(action, approval)),
        "task change": Kind(
            lambda action, _: services.task_changes.apply_approved(TaskChange.model_validate(action.payload))
        ),
        "keep rule": Kind(lambda action, approval: services.rules.add(str(action.payload["rule"]), key=action.key)),
        "drop rule": Kind(lambda action, approval: services.rules.remove(str(action.payload["rule"]))),
    }
