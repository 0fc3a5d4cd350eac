"""The `pipeline` queue."""

from agent.core.clock import parse_day
from workers.app import services, task


@task("tick", time_limit=60)
def tick() -> None:
    services().ticker.tick()


@task("wake", time_limit=60)
def wake() -> None:
    services().waker.wake()


@task("command")
def command(run_id: str) -> None:
    services().run_without_model(run_id)


@task("plan", time_limit=60)
def plan(day: str | None = None) -> str:
    return services().plans.request(parse_day(str(day)) if day else None).id


def register_step(name: str, seconds: float) -> None:
    @task(name, time_limit=seconds)
    def step() -> None:
        services().step_runner.run(name)
