"""The `clones` queue."""

from workers.app import clone_services, task


@task("clone")
def clone(run_id: str) -> None:
    clone_services().clone_runner.run(run_id)


@task("pulse", time_limit=60)
def pulse() -> None:
    """Proof that a clone worker takes work, on a day when there is none."""
    clone_services().vitals.succeeded("clones")
