"""`celery -A workers call morrow.plan` plans a day, with whichever Morrow this Python has installed."""

import json
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

from agent.admin.demo.stack import open_stage
from agent.runs.plans import planned_events

with open_stage() as stage:
    services = stage.services
    day = services.today() + timedelta(days=3)
    celery = Path(sys.executable).with_name("celery")
    command = [celery, "-A", "workers", "call", "morrow.plan", f"--args={json.dumps([str(day)])}"]
    subprocess.run(command, env=os.environ | {"MORROW_HOME": str(services.settings.home)}, check=True)
    outcome = stage.wait(lambda: (run := services.ledger.get(f"plan:{day}")) and run.outcome, "the plan", 60)
    count = len(planned_events(services, day))
print(f"celery call: the plan for {day} is {outcome}, with {count} events.")
sys.exit(outcome != "done" or not count)
