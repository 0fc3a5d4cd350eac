"""`morrow spend`: what the model has cost, against the caps."""

from datetime import date, timedelta
from typing import Annotated, Any

import typer

from agent.admin.terminal import show
from agent.cli.ledger import with_ledger
from agent.cli.output import AsJson, show_json, table
from agent.store.ledger import Ledger
from agent.store.spend import Spend
from agent.text.strings import one_line

app = typer.Typer()

_TASKS_SHOWN = 20


@app.command()
def spend(
    days: Annotated[int, typer.Option(min=1, max=62, help="How many days to show, today included.")] = 7,
    as_json: AsJson = False,
) -> None:
    """Show what the model has cost, by day and by task.

    A call that has not returned counts as its worst case.
    """

    with with_ledger() as services:
        today, budget = services.today(), services.settings.spending
        daily = [_day(services.spend, services.ledger, today - timedelta(days=back)) for back in range(days)]
        spent = {"today": daily[0]["cost"], "month": services.spend.of_month(today)}
    caps = {"run": budget.run_usd, "day": budget.daily_usd, "month": budget.monthly_usd}
    caps["background"] = services.settings.spending.background_usd
    if as_json:
        return show_json(spent | {"caps": caps, "days": daily})
    unconfirmed = daily[0]["unconfirmed"]
    show(
        f"Today       ${spent['today']:.4f} of ${caps['day']:.2f}",
        f"  of which planned and other background work ${daily[0]['background']:.4f} of ${caps['background']:.2f}",
        *[f"  of which calls that may not have been billed ${unconfirmed:.4f}"] * bool(unconfirmed),
        f"This month  ${spent['month']:.4f} of ${caps['month']:.2f}",
        f"One run may cost ${caps['run']:.2f}.",
        "",
        table(("DAY", "COST", "RUNS"), [(str(d["day"]), f"${d['cost']:.4f}", str(len(d["runs"]))) for d in daily]),
    )
    costs: dict[str, list[Any]] = {}
    for run in (run for day in daily for run in day["runs"]):
        costs.setdefault(run["title"], []).append(run["cost"])
    costliest = sorted(costs.items(), key=lambda item: -sum(item[1]))
    rows = [(f"${sum(each):.4f}", str(len(each)), one_line(title, 80)) for title, each in costliest[:_TASKS_SHOWN]]
    if rows:
        more = [f"and {len(costliest) - len(rows):,} cheaper ones, which --json lists"] * (len(costliest) > len(rows))
        show("", table(("COST", "RUNS", "TASK"), rows), *more)


def _day(spend: Spend, ledger: Ledger, day: date) -> dict[str, Any]:
    costs = {run_id: cost for run_id, cost in spend.by_run(day).items() if cost}
    runs = [
        {"id": run_id, "title": run.title if run else run_id.partition(":")[0], "cost": costs[run_id]}
        for run_id, run in zip(costs, ledger.many(list(costs)), strict=True)
    ]
    parts = {part: spend.of_day(day, part) for part in ("background", "unconfirmed")}
    return {"day": day, "cost": spend.of_day(day), **parts, "runs": runs}
