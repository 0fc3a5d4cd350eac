"""The `pipeline` queue. Imports wait until a task runs, so that beat and Flower load no SDK."""

from agent.core.clock import parse_day
from workers.app import services, task


@task("tick", time_limit=60)
def tick() -> None:
    from agent.pipeline.tick import tick

    tick(services())


@task("wake", time_limit=60)
def wake() -> None:
    from agent.pipeline.wake import wake

    wake(services())


@task("command")
def command(run_id: str) -> None:
    from agent.pipeline.commands import run_command

    run_command(services(), run_id)


@task("plan", time_limit=60)
def plan(day: str | None = None) -> str:
    return services().plans.request(parse_day(str(day)) if day else None).id


def register_step(name: str, seconds: float) -> None:
    @task(name, time_limit=seconds)
    def step() -> None:
        from agent.pipeline.tick import step

        step(services(), name)
