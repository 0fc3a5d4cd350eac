import argparse
import json
import logging
import os
import shutil
import sys
from decimal import Decimal, InvalidOperation
from functools import partial
from pathlib import Path

import structlog

from agent.core.errors import InputError
from agent.core.home import find_home, read_environment, read_written, settings_from
from agent.knowledge.layout import RECORDS
from agent.models.prices import has_price
from benchmarks.eval.jobs import JOBS, add_selection, selected
from benchmarks.eval.runner import NeverAnswered, Stopped, run_job
from benchmarks.eval.scene import NotInstalled, Servers
from benchmarks.rig import own_redis

_NAME_WIDTH = max(len(f"{job.area}/{job.name}") for job in JOBS)


def dollars(text):
    try:
        if 0 < (amount := Decimal(text.removeprefix("$"))) <= 10_000:
            return amount
    except InvalidOperation:
        pass
    raise argparse.ArgumentTypeError("give dollars, above 0 and up to 10000")


def owners_settings(deep, light):
    home = find_home()
    written = read_written(home / "morrow.toml") if (home / "morrow.toml").exists() else {}
    named = {"MORROW_MODEL__DEEP": deep, "MORROW_MODEL__LIGHT": light or deep}
    return settings_from(home, written, read_environment(home) | {name: each for name, each in named.items() if each})


def borrow_models(settings):
    """The sections that name the owner's models. Nothing else of theirs is used, and no key is written to a file."""
    models = [settings.models_for(tier)[0] for tier in ("deep", "light")]
    for name in [name for name in os.environ if name.startswith("MORROW_")]:
        del os.environ[name]
    os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}".rstrip(",")
    providers = {}
    for provider in (model.provider for model in models):
        if provider.lacks_key:
            raise InputError(f"There is no {provider.label} key. Set {provider.key_setting}, or name another --model.")
        if provider.api_key:
            os.environ[f"MORROW_PROVIDERS__{provider.name.upper()}__API_KEY"] = provider.api_key
        section = settings.providers.get(provider.name)
        given = section.model_dump(mode="json", exclude_none=True, exclude={"api_key"}) if section else {}
        providers[provider.name] = given | {"web_tools": []}  # those would search the real web
    model = settings.model.model_dump(mode="json", exclude_none=True)
    model |= {"deep": models[0].name, "light": models[1].name, "fallback": []}
    return models, {"model": model, "providers": providers}


def check_outputs(json_file, traces):
    """Before any money is spent. Earlier results stay until there are new ones."""
    try:
        if traces:
            traces.mkdir(parents=True, exist_ok=True)
        if json_file:
            json_file.open("a").close()
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written ({error.strerror}). Name another place.") from None


def finish(traces, job, world):
    if traces:
        shutil.copytree(world.home / "vault" / RECORDS, traces / f"{job.area}-{job.name}", dirs_exist_ok=True)
    if world.claude.requests:
        raise Stopped("the sandbox's scripted model answered in place of the real one")


def evaluate(jobs, sections, cap, run_usd, redis_server, traces=None):
    """Yields one row for each job. Once the cap, the provider or Ctrl-C stops a job, none after it is begun."""
    spent, stop = Decimal(0), ""
    with Servers() as servers:
        for job in jobs:
            row = {"area": job.area, "job": job.name, "result": "not run", "why": [stop]}
            row |= {"usd": 0.0, "seconds": 0.0, "error": ""}
            left = str(max(cap - spent, Decimal(0)))
            budget = {"run_usd": str(run_usd), "daily_usd": left, "monthly_usd": left}
            try:
                if not stop:
                    after = partial(finish, traces, job)
                    grade = run_job(job, redis_server, servers, sections | {"budget": budget}, after=after)
                    spent += grade.cost
                    row |= {"result": "FAIL" if grade.failed else "pass", "why": list(grade.failed)}
                    row |= {"usd": float(grade.cost), "seconds": round(grade.seconds, 1), "error": grade.error}
            except NotInstalled as missing:
                row["why"] = [str(missing)]
            except Stopped as stopped:
                spent += stopped.cost
                stop = "" if isinstance(stopped, NeverAnswered) else str(stopped)
                row |= {"why": [str(stopped)], "usd": float(stopped.cost)}
            except KeyboardInterrupt:
                stop = "interrupted"
                row["why"] = ["interrupted; what this job had cost is not counted"]
            yield row


def line(row):
    why = "; ".join(f"not true: {each}" if row["result"] == "FAIL" else each for each in row["why"])
    if row["result"] == "FAIL" and row["error"]:
        why += f"; the run failed: {row['error']}"
    name = f"{row['area']}/{row['job']}"
    return f"{row['result']:8}{name:{_NAME_WIDTH}} ${row['usd']:.4f} {row['seconds']:6.1f} s  {why}".rstrip()


def summary(rows, cap):
    def score(among):
        return f"{sum(row['result'] == 'pass' for row in among)} of {len(among)}"

    ran = [row for row in rows if row["result"] != "not run"]
    spent = f"${sum(row['usd'] for row in rows):.4f} of the ${cap} cap"
    if not ran:
        return f"No job was run, so there is no score. It cost {spent}."
    areas = ", ".join(
        f"{area} {score([row for row in ran if row['area'] == area])}" for area in dict.fromkeys(r["area"] for r in ran)
    )
    rest = f" {len(rows) - len(ran)} more were not run, so this is not a whole score." if len(ran) < len(rows) else ""
    return f"Passed {score(ran)} ({areas}), for {spent}, in {sum(row['seconds'] for row in ran):.0f} seconds.{rest}"


def main():
    parser = argparse.ArgumentParser(prog="make eval ARGS=", description="Grade a model on whole jobs. It costs money.")
    parser.add_argument("--model", help="as in model.deep; by default the one in your settings")
    parser.add_argument("--light", help="as in model.light; by default --model, or else the one in your settings")
    parser.add_argument("--cap", type=dollars, default=Decimal(5), help="dollars for all the jobs (default 5)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write each job's row here")
    parser.add_argument("--traces", type=Path, metavar="FOLDER", help="keep each job's traces here")
    parser.add_argument("--list", action="store_true", help="name the jobs, and run none")
    add_selection(parser)
    options = parser.parse_args()
    jobs = selected(parser, options)
    if options.list:
        print("\n".join(f"{job.area}/{job.name}" for job in jobs))
        return
    try:
        settings = owners_settings(options.model, options.light)
        (deep, light), sections = borrow_models(settings)
        check_outputs(options.json, options.traces)
    except InputError as error:
        sys.exit(str(error))
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    print(f"{len(jobs)} jobs for {deep.full_name} (light: {light.full_name}), within ${options.cap}.")
    for name in {model.name for model in (deep, light) if not has_price(model, settings)}:
        print(f"{name} has no price, so it counts as very expensive. Set one under [model.prices].")
    rows = []
    with own_redis() as redis_server:
        for row in evaluate(jobs, sections, options.cap, settings.budget.run_usd, redis_server, options.traces):
            rows.append(row)
            print(line(row), flush=True)
    print(summary(rows, options.cap))
    if options.json:
        with options.json.open("w") as file:
            json.dump({"model": deep.full_name, "light": light.full_name, "jobs": rows}, file, indent=2)
    sys.exit(any(row["result"] == "not run" for row in rows))


if __name__ == "__main__":
    main()
