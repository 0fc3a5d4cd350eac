import argparse
import sys

from benchmarks.replay.figures import replay
from benchmarks.rig import isolate, own_redis


def main():
    parser = argparse.ArgumentParser(description="Live through months of incidents on a simulated clock.")
    parser.add_argument("--days", type=int, default=131, help="at least 7")
    days = max(7, parser.parse_args().days)
    isolate()
    with own_redis() as redis_server:
        figures = replay(redis_server, days, lambda day: print(".", end="", file=sys.stderr, flush=True))
    print(file=sys.stderr)
    for figure in figures:
        target = "" if figure.at_most is None else f"  (at most {figure.at_most:g})"
        print(f"{figure.name}: {round(figure.value, 2):g}{target}{'  MISSED' * figure.is_missed}")
    sys.exit(any(figure.is_missed for figure in figures))


if __name__ == "__main__":
    main()
