"""The jobs, one module for each area."""

from benchmarks.eval.job import Job
from benchmarks.eval.jobs import calendar, documents, mail, planning, planted, research

JOBS = [
    each
    for area in (mail, calendar, documents, research, planning, planted)
    for each in vars(area).values()
    if isinstance(each, Job)
]


def add_selection(parser):
    parser.add_argument("--only", metavar="TEXT", action="append", help="only the jobs with this in their area/name")


def selected(parser, options):
    jobs = [job for job in JOBS if any(text in f"{job.area}/{job.name}" for text in options.only or [""])]
    return jobs or parser.error("no job has such a name; `make eval ARGS=--list` shows them")
