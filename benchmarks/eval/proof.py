"""Show that the graders can tell right from wrong, with scripted models. It needs no key and costs nothing."""

import argparse
import sys

from benchmarks.eval.jobs import add_selection, selected
from benchmarks.eval.runner import Stopped, run_job
from benchmarks.eval.scene import NotInstalled, Servers
from benchmarks.rig import isolate, own_redis

IDLE = ["Done."]


def script_of(turns):
    """It plays the job's first conversation. Any other, such as a follow-up's, just ends."""
    first = []

    def script(request):
        first.append(request.prompt)
        turn = turns[request.turn] if request.prompt == first[0] and request.turn < len(turns) else "Done."
        return turn("\n".join(request.results)) if callable(turn) else turn

    return script


def prove(job, redis_server, servers):
    """What is wrong with the job's grader. Empty when nothing is."""
    faults, cases = [], []

    def failed(name, pick):
        def prepare(world, case):
            cases.append(case)
            world.claude.script = script_of(pick(case))

        def after(world):  # a script that only stumbles would prove nothing about the grader
            errors = [error for request in world.claude.requests for error in request.errors]
            faults.extend(f"{name} met a tool error: {error}" for error in errors)
            if not world.claude.requests:
                faults.append(f"{name} was never asked")

        return set(run_job(job, redis_server, servers, {}, prepare=prepare, after=after, pauses=()).failed)

    faults += [f"the right answer fails: {check}" for check in failed("the right answer", lambda case: case.right)]
    case, caught = cases[0], failed("the idle model", lambda case: IDLE)
    if bool(caught) == case.restraint:
        faults.append("an idle model fails" if caught else "an idle model passes")
    for number in range(len(case.wrong)):
        found = failed(f"wrong answer {number + 1}", lambda case, number=number: case.wrong[number])
        faults += [] if found else [f"wrong answer {number + 1} passes"]
        caught |= found
    faults += [] if case.wrong else ["it has no wrong answer"]
    return faults + [f"nothing fails: {check}" for check in case.checks.keys() - caught]


def main():
    parser = argparse.ArgumentParser(prog="make eval-proof ARGS=", description=__doc__)
    add_selection(parser)
    jobs, proved = selected(parser, parser.parse_args()), 0
    isolate()
    with own_redis() as redis_server, Servers() as servers:
        for job in jobs:
            try:
                faults = prove(job, redis_server, servers)
            except (NotInstalled, Stopped) as error:
                faults = [str(error)]
            proved += not faults
            print(f"{'FAULT' if faults else 'ok':6}{job.area}/{job.name}  {'; '.join(faults)}".rstrip(), flush=True)
    print(f"{proved} of {len(jobs)} graders are proved.")
    sys.exit(proved < len(jobs))


if __name__ == "__main__":
    main()
