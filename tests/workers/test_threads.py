import subprocess
import sys
import threading

from agent.runtime.forks import ForkGate

TWO_TASKS = """
import re, threading
from workers.threads import ThreadPool

def quick():
    print("finished", flush=True)

def stuck_in_c():
    re.match(r"(a+)+$", "a" * 100 + "private")

pool = ThreadPool(2)
pool.apply_async(quick, timeout=30, callback=lambda result: None).get()
pool.apply_async(stuck_in_c, timeout=0.2, callback=lambda result: None)
threading.Event().wait()
"""


def test_a_task_past_its_time_limit_ends_the_process_and_the_log_says_where_it_was():
    result = subprocess.run([sys.executable, "-c", TWO_TASKS], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout) == (1, "finished\n")
    assert "stuck_in_c" in result.stderr and "private" not in result.stderr


def test_nothing_is_forked_while_another_thread_is_at_work():
    gate = ForkGate([thread.name for thread in threading.enumerate()])
    assert gate.when_quiet(lambda: "forked", patience=0) == "forked"
    with gate.busy():
        assert gate.when_quiet(lambda: "forked", patience=0) is None
    finish = threading.Event()
    threading.Thread(target=finish.wait, name="sending an alert").start()
    assert gate.when_quiet(lambda: "forked", patience=0) is None
    finish.set()
    assert gate.when_quiet(lambda: "forked", patience=30) == "forked"
