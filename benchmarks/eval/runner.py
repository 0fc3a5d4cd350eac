"""Run one job, in a world of its own, and grade it."""

import time
from dataclasses import dataclass
from decimal import Decimal

from agent.core.run import BUDGET_CAP
from agent.text.strings import one_line
from benchmarks.eval.scene import Scene
from benchmarks.rig import own_world

_MOST_TICKS = 20
_PAUSES = (5, 15, 30, 60)  # seconds, while the provider is busy or down
_CAP_REACHED = "the spending cap is reached"
_CUT_OFF = "clones.stopped_short"


class Stopped(Exception):
    """The job could not be finished, through no fault of the model's."""

    cost = Decimal(0)


class NeverAnswered(Stopped):
    """This job's requests were all rejected. Another job's may not be."""


@dataclass(frozen=True)
class Grade:
    failed: tuple[str, ...]  # the checks that do not hold
    cost: Decimal
    seconds: float
    error: str  # why a run failed, if one did


def run_job(job, redis_server, servers, sections, *, after, prepare=lambda world, case: None, pauses=_PAUSES):
    """`sections` are settings. `prepare` runs once the scene is set, and `after` once it has been graded."""
    with own_world(redis_server) as world, Scene(world, servers) as scene:
        search = {"provider": "searxng", "url": f"{world.sandbox.url}/searxng"}
        world.configure(search=search, verify={"private_hosts": [f"127.0.0.1:{world.sandbox.port}"]}, **sections)
        world.boot()
        case = job.set_up(scene)
        prepare(world, case)
        began = time.monotonic()
        try:
            scene.begin()
            _play(scene, iter(pauses))
            _check_model_had_its_chance(world)
        except Stopped as stop:
            stop.cost = _spent(world)
            raise
        seconds = time.monotonic() - began
        failed = [name for name, holds in case.checks.items() if not holds()]
        if case.restraint and "done" not in scene.outcomes():  # breaking down is not restraint
            failed.append("the run ends as done")
        grade = Grade(tuple(failed), _spent(world), seconds, _error(world))
        after(world)
        return grade


def _play(scene, pauses):
    world, services = scene.world, scene.world.services
    for _ in range(_MOST_TICKS):
        world.tick()
        owed = services.ledger.owed()
        if any(run.waits_for(BUDGET_CAP) for run in owed):
            raise Stopped(_CAP_REACHED)
        if owed and (trouble := services.vitals.trouble("model")):
            if trouble.refused_by or (pause := next(pauses, None)) is None:
                raise Stopped(f"the model does not answer ({trouble.cause.words('en')})")
            time.sleep(pause)
            world.skip(minutes=2)  # past Morrow's own pause
            continue
        granted = [
            services.approvals.decide(each.key, "approved") for each in services.approvals.held() if scene.approves
        ]
        if not (granted or services.outgoing.open() or any(not run.is_parked for run in owed)):
            return


def _check_model_had_its_chance(world):
    if not world.services.vitals.last_success("model"):
        raise NeverAnswered(f"the model never answered ({_error(world) or 'it was not asked'})")
    # Near the cap, a request allows only as many tokens as the rest of the money buys.
    left = world.settings.budget.daily_usd - _spent(world)
    if any(run.error_reason and run.error_reason.code == _CUT_OFF and left < run.cost for run in world.runs()):
        raise Stopped(_CAP_REACHED)


def _error(world):
    return next((one_line(run.error, 300) for run in world.runs() if run.outcome == "failed"), "")


def _spent(world):
    return world.services.spend.of_month(world.services.today())
