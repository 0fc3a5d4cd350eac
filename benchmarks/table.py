"""Figures beside their targets."""


def report(heading, rows):
    """Print a Markdown table and return the exit status. Each row ends with whether it is met; None has no target."""
    words = {True: "met", False: "MISSED", None: ""}
    print(f"| {' | '.join(heading)} | |\n{'|---' * (len(heading) + 1)}|")
    for *cells, met in rows:
        print(f"| {' | '.join(map(str, cells))} | {words[met]} |")
    return int(any(row[-1] is False for row in rows))
