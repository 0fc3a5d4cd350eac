import argparse
import sys

from benchmarks.replay.figures import replay, show
from benchmarks.replay.fortnight import fortnight
from benchmarks.rig import isolate, own_redis


def main():
    parser = argparse.ArgumentParser(description="Live through months of incidents on a simulated clock.")
    parser.add_argument("--days", type=int, default=131, help="at least 7")
    days = max(7, parser.parse_args().days)
    isolate()
    with own_redis() as redis_server:
        figures = replay(redis_server, days, lambda day: print(".", end="", file=sys.stderr, flush=True))
        figures += fortnight(redis_server)
    print(file=sys.stderr)
    sys.exit(show(figures))


if __name__ == "__main__":
    main()
