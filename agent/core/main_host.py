"""Tell the home itself from the folder of a clone worker on another host, which may well be a copy of it."""

from pathlib import Path

from agent.core.settings import Settings

_MARK = ".main"  # it holds its own inode's number, which a copy does not keep


def mark_main_home(home: Path) -> None:
    """Wherever the pipeline starts. Raises OSError."""
    if not _is_marked(home):
        mark = home / _MARK
        mark.touch()
        mark.write_text(str(mark.stat().st_ino))


def is_on_another_host(settings: Settings) -> bool:
    return bool(settings.redis.url) and not _is_marked(settings.home)


def _is_marked(home: Path) -> bool:
    try:
        return (home / _MARK).read_bytes() == str((home / _MARK).stat().st_ino).encode()
    except OSError:
        return False
