"""Load before the fork what every child needs: they then share one copy, and a first task is as quick as any."""

from importlib import import_module

from agent.core.settings import Settings


def for_pipeline(settings: Settings) -> None:
    import_module("agent.pipeline.commands")


def for_clones(settings: Settings) -> None:
    import_module("agent.clones.work")
