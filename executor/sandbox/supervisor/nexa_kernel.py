"""Kernel settings that isolate a case from the supervisor and from later cases."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import sys

libc = ctypes.CDLL(None, use_errno=True)
prctl = libc.prctl
prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4
PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_CAPBSET_DROP, SECCOMP_MODE_FILTER = 4, 22, 24, 2
PR_SET_CHILD_SUBREAPER = 36
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_NOSUID, MS_NODEV = 2, 4
LINUX_CAPABILITY_VERSION_3 = 0x20080522
MADV_DONTFORK = 10

# A BPF instruction is (opcode, jump if true, jump if false, operand).
LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
NUMBER_OFFSET, ARCHITECTURE_OFFSET, FIRST_ARGUMENT_OFFSET, THIRD_ARGUMENT_OFFSET = 0, 4, 16, 32
X32_BIT, SET_ERRNO = 0x40000000, 0x50000
KILL, ALLOW = (RETURN, 0, 0, 0x80000000), (RETURN, 0, 0, 0x7FFF0000)

# Each architecture's audit number, and its index in the pairs of system call numbers below.
ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1), "riscv64": (0xC00000F3, 1)}
PRLIMIT, CLONE, UNSHARE, MADVISE = (302, 261), (56, 220), (272, 97), (28, 233)
DENIED_SYSTEM_CALLS = {
    # These create objects that outlive their process.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    # These can modify the supervisor, or state that later cases inherit.
    "ptrace": (101, 117),
    "ioprio_set": (251, 30),
    "sched_setattr": (314, 274),
    # This would let a case undo its CPU affinity limit.
    "sched_setaffinity": (203, 122),
    # These allocate unaccounted memory, or expose a large kernel attack surface.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "io_uring_setup": (425, 425),
    "userfaultfd": (323, 282),
    "perf_event_open": (298, 241),
    "bpf": (321, 280),
    # A filter cannot read the flags of this call. On ENOSYS, the C library uses `clone`.
    "clone3": (435, 435),
}


def require_success(operation: str, return_value: int) -> None:
    """Exits with the `errno` message if `return_value` of the C call `operation` is nonzero."""
    if return_value:
        sys.exit(f"{operation} failed: {os.strerror(ctypes.get_errno())}")


def mount_scratch_directories(sizes: dict[str, int]) -> None:
    """Mounts a tmpfs of `sizes[path]` bytes at each path, then drops every capability."""
    # The inherited mount namespace belongs to an outer user namespace.
    require_success("unshare(CLONE_NEWNS)", libc.unshare(CLONE_NEWNS))
    flags = ctypes.c_ulong(MS_NOSUID | MS_NODEV)
    for path, size in sizes.items():
        options = f"size={size},mode=755".encode()
        status = libc.mount(b"tmpfs", path.encode(), b"tmpfs", flags, options)
        require_success(f"mount({path})", status)
    # The working directory still refers to the directory under the new mount.
    os.chdir(os.getcwd())
    for capability in range(int(read_kernel_file("/proc/sys/kernel/cap_last_cap")) + 1):
        require_success("prctl(PR_CAPBSET_DROP)", prctl(PR_CAPBSET_DROP, capability, 0, 0, 0))
    # Clearing the permitted and inheritable sets also clears the ambient set.
    header = (ctypes.c_uint32 * 2)(LINUX_CAPABILITY_VERSION_3, 0)
    require_success("capset", libc.capset(header, (ctypes.c_uint32 * 6)()))


def set_dumpable(is_dumpable: bool) -> None:
    """Sets whether other processes of this user can open this one's memory and descriptors."""
    require_success("prctl(PR_SET_DUMPABLE)", prctl(PR_SET_DUMPABLE, is_dumpable, 0, 0, 0))


def adopt_orphans() -> None:
    """Makes this process the parent of its orphaned descendants, so that it can wait for them."""
    require_success("prctl(PR_SET_CHILD_SUBREAPER)", prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))


def install_seccomp_filter() -> bool:
    """Installs the system call filter, and returns whether the kernel accepted it.

    The filter denies `DENIED_SYSTEM_CALLS` and new user namespaces, and kills a process that calls
    `prlimit` on the supervisor.
    """
    if os.uname().machine not in ARCHITECTURES:
        return False
    audit_number, index = ARCHITECTURES[os.uname().machine]
    deny = (RETURN, 0, 0, SET_ERRNO | errno.ENOSYS)
    forbid = (RETURN, 0, 0, SET_ERRNO | errno.EPERM)
    load_first_argument = (LOAD, 0, 0, FIRST_ARGUMENT_OFFSET)
    program = [(LOAD, 0, 0, ARCHITECTURE_OFFSET), (IF_EQUAL, 1, 0, audit_number), deny]
    program += [(LOAD, 0, 0, NUMBER_OFFSET), (IF_AT_LEAST, 0, 1, X32_BIT), deny]
    for numbers in DENIED_SYSTEM_CALLS.values():
        program += [(IF_EQUAL, 0, 1, numbers[index]), deny]
    for numbers in (CLONE, UNSHARE):
        program += [(IF_EQUAL, 0, 4, numbers[index]), load_first_argument]
        program += [(IF_ANY_BIT, 0, 1, CLONE_NEWUSER), forbid, ALLOW]
    program += [(IF_EQUAL, 0, 3, PRLIMIT[index]), load_first_argument]
    program += [(IF_EQUAL, 0, 1, os.getpid()), KILL, ALLOW]
    return add_seccomp_filter(program)


def keep_memory_across_forks() -> None:
    """Makes `madvise(MADV_DONTFORK)` succeed without effect. V8 applies it to its whole heap."""
    if os.uname().machine in ARCHITECTURES:
        index = ARCHITECTURES[os.uname().machine][1]
        program = [(LOAD, 0, 0, NUMBER_OFFSET), (IF_EQUAL, 0, 3, MADVISE[index])]
        program += [(LOAD, 0, 0, THIRD_ARGUMENT_OFFSET), (IF_EQUAL, 0, 1, MADV_DONTFORK)]
        if add_seccomp_filter([*program, (RETURN, 0, 0, SET_ERRNO), ALLOW]):
            return
    sys.exit(f"cannot install a seccomp filter on {os.uname().machine}, as under CPU emulation")


def add_seccomp_filter(program: list[tuple[int, int, int, int]]) -> bool:
    instructions = b"".join(struct.pack("HBBI", *instruction) for instruction in program)
    code = ctypes.create_string_buffer(instructions)
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    return not prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(header), 0, 0)


def read_shared_state(has_seccomp_filter: bool) -> list[object]:
    """Returns the state, other than files, that a case could modify and a later case observe."""
    state = [read_process_state(pid) for pid in {1, os.getpid()}]
    if not has_seccomp_filter:
        paths = ["sysvipc/shm", "sysvipc/sem", "sysvipc/msg", "key-users"]
        state += [read_kernel_file(f"/proc/{path}") for path in paths]
    return state


def read_process_state(pid: int) -> object:
    """Returns the settings of process `pid` that other processes can modify."""
    return (
        os.getpriority(os.PRIO_PROCESS, pid),
        os.sched_getaffinity(pid),
        os.sched_getscheduler(pid),
        read_kernel_file(f"/proc/{pid}/limits"),
    )


def read_oom_kill_count() -> int:
    """Returns the number of OOM kills in the container's cgroup, under cgroup v2 or v1."""
    fields = read_kernel_file("/sys/fs/cgroup/memory.events").split()
    fields += read_kernel_file("/sys/fs/cgroup/memory/memory.oom_control").split()
    return int(fields[fields.index(b"oom_kill") + 1]) if b"oom_kill" in fields else 0


def maximize_oom_score() -> None:
    """Makes the OOM killer select this process before the supervisor."""
    descriptor = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
    os.write(descriptor, b"1000")
    os.close(descriptor)


def read_kernel_file(path: str) -> bytes:
    """Returns the first page of `path`, or no bytes if it does not exist."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return b""
    content = os.read(descriptor, 4096)
    os.close(descriptor)
    return content
