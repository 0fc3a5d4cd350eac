"""Measure what a job holds: its processes, their memory, and its files."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

DEEPEST = 16  # folders inside folders


def live_processes(group: int) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def threads_and_memory(processes: Sequence[psutil.Process]) -> tuple[int, int]:
    threads = memory = 0
    for process in processes:
        with suppress(psutil.Error):
            threads, memory = threads + process.num_threads(), memory + process.memory_info().rss
    return threads, memory


def deleted_but_open_bytes(processes: Sequence[psutil.Process]) -> int:
    """Such a file is in no folder, and still fills the disk."""
    sizes = {}
    for process in processes:
        with suppress(OSError):
            for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(OSError):
                    if stat.S_ISREG((status := descriptor.stat()).st_mode) and not status.st_nlink:
                        sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def walk(folder: Path, depth: int = 1) -> Iterator[tuple[Path, os.stat_result, int]]:
    """Every entry with its depth, to one past DEEPEST. It follows no link, and unlocks what a job locked."""
    with suppress(OSError), os.scandir(folder) as entries:  # a running job may delete what has just been listed
        for entry in entries:
            with suppress(OSError):
                path, status = Path(entry.path), entry.stat(follow_symlinks=False)
                is_folder = stat.S_ISDIR(status.st_mode)
                needed = stat.S_IRWXU if is_folder else stat.S_IRUSR | stat.S_IWUSR
                if (is_folder or stat.S_ISREG(status.st_mode)) and status.st_mode & needed != needed:
                    path.chmod(status.st_mode | needed)
                yield path, status, depth
                if is_folder and depth <= DEEPEST:
                    yield from walk(path, depth + 1)
