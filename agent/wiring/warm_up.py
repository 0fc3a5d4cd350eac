"""Import and prepare what a worker will use, before it forks. It loads only what is configured."""

from importlib import import_module

from agent.core.log import log_and_continue
from agent.core.settings import Settings
from agent.wiring import Services

_LOADED_ON_FIRST_USE = ("encodings.idna", "filelock", "jinja2", "netrc")


def warm_up_pipeline(settings: Settings) -> None:
    import_module("agent.pipeline.inbox")
    _build(
        settings, "ticker", "chain_sense", "calendar_audit", "approval_follow_up", "stamper", "run_log", "control_words"
    )


def warm_up_clones(settings: Settings) -> None:
    """Not the MCP library, which is large and which most homes never use."""
    from agent.clones.prompting import compile_prompts
    from agent.models.connect import warm_up

    import_module("agent.clones.runner")
    _build(settings, "clone_runner")
    compile_prompts()
    for tier in ("light", "deep"):  # a worker that cannot load these must not pass for a working one
        import_module(f"agent.models.{settings.models_for(tier)[0].provider.api}.provider")
    with log_and_continue("warming up the model's client"):
        warm_up(settings)


def _build(settings: Settings, *parts: str) -> None:
    """Building a part imports its modules. The parts themselves are thrown away."""
    for module in _LOADED_ON_FIRST_USE:
        import_module(module)
    services = Services(settings)
    for part in ("executor", "timers", "outbox", "records", "vault", *parts):
        with log_and_continue("warming up", part=part):
            getattr(services, part)
    for name in services.channels.names:
        with log_and_continue("warming up", part=name):
            services.channels[name]
    if settings.has_google:
        from agent.google.warm_up import warm_up

        warm_up(services.google)
