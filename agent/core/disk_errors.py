"""The cause and the next step when a file cannot be written."""

import errno
import os

from agent.core.errors import InputError
from agent.text.catalog import Reason, reason


def file_error(path: object, error: OSError) -> InputError:
    return InputError(reason("disk.unusable", path=str(path), cause=error.strerror or str(error), fix=fix_for(error)))


def fix_for(error: OSError) -> Reason:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return reason("disk.fix_full")
    if error.errno == errno.EROFS:
        return reason("disk.fix_read_only")
    if error.errno in (errno.EACCES, errno.EPERM):
        return reason("disk.fix_permission", user=os.getuid())
    return reason("disk.fix_other")
