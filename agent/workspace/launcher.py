"""Limit and confine this process, then become the job. Run as a script: `python -I -S launcher.py`.

Landlock decides which files a job may open, and seccomp which system calls it may make. Both work without privileges
and under Docker's default profile, which forbids the namespaces that bubblewrap needs. The request arrives as one line
of JSON on standard input. Any failure ends the process before the job starts.
"""

import ctypes
import errno
import json
import os
import resource
import signal
import struct
import sys

LAUNCH_FAILED = 125

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # Landlock's calls have one number on every architecture
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = 1, 2, 4, 8, 16, 32
_MAKE_DIR, _MAKE_FILE, _MOVE, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_READ = _EXECUTE | _READ_FILE | _READ_DIR
# No right to make a link, a pipe, a socket or a device.
_WRITE = _READ | _WRITE_FILE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _MOVE | _TRUNCATE
_RIGHTS_OF_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_FIRST_ABI_WITH_SCOPES, _SCOPE_SOCKETS_AND_SIGNALS = 6, 3

_ALLOW, _FAIL_WITH, _MASKED_EQUAL = 0x7FFF0000, 0x00050000, 7
_WHOLE = 0xFFFFFFFF
_NEW_NAMESPACES = 0x7E020080
# Everything else fails with ENOSYS, so that a library falls back to an older call. Left out on purpose: sockets,
# io_uring, setsid and setpgid (the job must stay in its process group), ptrace, memfd_create, fallocate and truncate.
_ALLOWED = """
    access alarm arch_prctl brk capget chdir clock_getres clock_gettime clock_nanosleep close close_range
    copy_file_range creat dup dup2 dup3 epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait
    eventfd eventfd2 execve exit exit_group faccessat faccessat2 fadvise64 fchdir fdatasync flock fork fstat fstatfs
    fsync ftruncate futex getcpu getcwd getdents getdents64 getegid geteuid getgid getgroups getitimer getpeername
    getpgid getpgrp getpid getppid getpriority getrandom getresgid getresuid getrlimit getrusage getsid getsockname
    getsockopt gettid gettimeofday getuid lseek lstat madvise membarrier mincore mkdir mkdirat mmap mprotect mremap
    msync munmap nanosleep newfstatat pause pipe pipe2 poll ppoll pread64 preadv pselect6 pwrite64 pwritev read
    readlink readlinkat readv recvfrom recvmsg rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction
    rt_sigpending rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sched_getaffinity sched_getparam
    sched_getscheduler sched_yield select sendfile sendmsg sendto set_robust_list set_tid_address setitimer
    setrlimit shutdown sigaltstack splice stat statfs statx sysinfo time timer_create timer_delete timer_settime
    timerfd_create timerfd_settime times umask uname unlink unlinkat vfork wait4 waitid write writev
"""
# Landlock does not cover these. They succeed and do nothing, since `cp`, `unzip` and shutil stop if they fail.
_IGNORED = "chmod fchmod fchmodat fchmodat2 chown fchown fchownat lchown utime utimes utimensat"
_UNSUPPORTED = "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr fallocate"
_IOCTLS = (0x5401, 0x802C542A, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)  # terminal queries, non-blocking, close-on-exec
_FCNTLS = (0, 1, 2, 3, 4, 5, 6, 7, 36, 37, 38, 1030, 1032)  # not F_SETOWN, which sends signals to other processes


def main() -> None:
    request = json.loads(sys.stdin.readline())
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.nice(10)
    for name, most in request["rlimits"].items():
        hard = resource.getrlimit(getattr(resource, name))[1]
        most = most if hard == resource.RLIM_INFINITY else min(most, hard)
        resource.setrlimit(getattr(resource, name), (most, most))
    if request["confined"]:
        libc, seccomp = ctypes.CDLL(None, use_errno=True), ctypes.CDLL("libseccomp.so.2")
        _drop_privileges(libc)
        abi = _restrict_files(libc, request["readable"], request["writable"])
        _restrict_calls(seccomp, signals_are_scoped=abi >= _FIRST_ABI_WITH_SCOPES)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and a shell would inherit that
    os.execve(request["command"][0], request["command"], request["environment"])


def _checked(result: int, what: str) -> int:
    if result < 0:
        raise OSError(f"{what}: {os.strerror(ctypes.get_errno() if result == -1 else -result)}")
    return result


def _drop_privileges(libc: ctypes.CDLL) -> None:
    """A job of root's keeps no capability, and no program gives one back."""
    no_new_privileges, capabilities_v3 = 38, 0x20080522
    _checked(libc.prctl(no_new_privileges, 1, 0, 0, 0), "prctl")
    _checked(libc.capset(struct.pack("Ii", capabilities_v3, 0), bytes(24)), "capset")


def _restrict_files(libc: ctypes.CDLL, readable: list[str], writable: list[str]) -> int:
    """Returns the kernel's version of Landlock."""
    abi = _checked(libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1), "Landlock is not available")
    known = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
    rules = struct.pack("QQQ", known, 0, _SCOPE_SOCKETS_AND_SIGNALS if abi >= _FIRST_ABI_WITH_SCOPES else 0)
    ruleset = _checked(libc.syscall(_CREATE_RULESET, rules, ctypes.c_size_t(len(rules)), 0), "Landlock")
    for paths, rights in ((readable, _READ), (writable, _WRITE)):
        for path in filter(os.path.exists, paths):
            granted = rights & known & (-1 if os.path.isdir(path) else _RIGHTS_OF_A_FILE)
            rule = struct.pack("=Qi", granted, os.open(path, os.O_PATH))
            _checked(libc.syscall(_ADD_RULE, ruleset, 1, rule, 0), "Landlock")
    _checked(libc.syscall(_RESTRICT_SELF, ruleset, 0), "Landlock")
    return abi


def _restrict_calls(seccomp: ctypes.CDLL, *, signals_are_scoped: bool) -> None:
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(_FAIL_WITH | errno.ENOSYS))

    def add(action: int, names: str, *condition: int) -> None:
        """`condition` is an argument's position, a mask, and the value that the masked argument must have."""
        test = struct.pack("IIQQ", condition[0], _MASKED_EQUAL, *condition[1:]) if condition else None
        for name in names.split():
            if (number := seccomp.seccomp_syscall_resolve_name(name.encode())) >= 0:  # else: not on this architecture
                _checked(seccomp.seccomp_rule_add_array(rules, action, number, int(bool(test)), test), "seccomp")

    add(_ALLOW, _ALLOWED)
    add(_FAIL_WITH | 0, _IGNORED)
    add(_FAIL_WITH | errno.EOPNOTSUPP, _UNSUPPORTED)
    add(_FAIL_WITH | errno.EACCES, "socket")
    add(_ALLOW, "socketpair", 1, 0xF, 1)  # only a stream: a datagram socket can send to any address
    add(_ALLOW, "clone", 0, _NEW_NAMESPACES, 0)
    add(_ALLOW, "prlimit64", 0, _WHOLE, 0)  # only its own limits
    for name, flags in (("open", 1), ("openat", 2)):  # before Linux 6.2, O_RDONLY | O_TRUNC empties a read-only file
        for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
            add(_ALLOW, name, flags, mask, value)
    for name, commands in (("ioctl", _IOCTLS), ("fcntl", _FCNTLS)):
        for command in commands:
            add(_ALLOW, name, 1, _WHOLE, command)
    if signals_are_scoped:
        add(_ALLOW, "kill tgkill tkill")
    else:  # before Linux 6.12 a job could signal Morrow, so it may signal only its own group and its first process
        for target in (0, os.getpid()):
            add(_ALLOW, "kill tgkill", 0, _WHOLE, target)
    _checked(seccomp.seccomp_load(rules), "seccomp is not available")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, AttributeError) as error:
        print(error, file=sys.stderr)
        sys.exit(LAUNCH_FAILED)
