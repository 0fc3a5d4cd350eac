"""The `clones` queue."""

from workers.app import services, task


@task("clone")
def clone(run_id: str) -> None:
    from agent.clones.work import run_clone

    run_clone(services(), run_id)


@task("pulse", time_limit=60)
def pulse() -> None:
    """Proof that a clone worker takes work, on a day when there is none."""
    services().vitals.succeeded("clones")
