import subprocess
import sys

from agent.core.log import describe


def test_a_full_disk_under_the_log_stops_nothing():
    program = "from agent.core.log import log, start_logging; start_logging(); log.warning('x'); print('went on')"
    with open("/dev/full", "w") as full:
        done = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=full, text=True)
    assert (done.returncode, done.stdout) == (0, "went on\n")


def test_an_exception_is_described_without_its_message():
    try:
        raise KeyError("a private subject")
    except KeyError as error:
        described = describe(error)
    assert described.startswith("KeyError at test_log.py:")
    assert "private" not in described
