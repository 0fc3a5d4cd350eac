"""`celery -A workers call morrow.plan` plans a day, with whichever Morrow this Python has installed."""

import json
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

from agent.admin.demo.stack import start_stack

with start_stack() as stack:
    services = stack.services
    day = services.today() + timedelta(days=3)
    celery = Path(sys.executable).with_name("celery")
    command = [celery, "-A", "workers", "call", "morrow.plan", f"--args={json.dumps([str(day)])}"]
    subprocess.run(command, env=os.environ | {"MORROW_HOME": str(services.settings.home)}, check=True)
    outcome = stack.wait(lambda: (run := services.ledger.get(f"plan:{day}")) and run.outcome, "the plan", 60)
    count = len(services.plans.planned_events(day))
print(f"celery call: the plan for {day} is {outcome}, with {count} events.")
sys.exit(outcome != "done" or not count)
