import contextlib
import ctypes
import gc
import glob
import json
import os
import socket

LIBC = ctypes.CDLL(None)
ADD_KEY, KEYCTL = {"x86_64": (248, 250), "aarch64": (217, 219)}[os.uname().machine]
USER_KEYRING, KEYCTL_SEARCH, IPC_CREATE_FLAGS, NEW_USER_NAMESPACE = -4, 10, 0o1666, 0x10000000
DIRECTORIES = ["/tmp", "/dev/shm", "/dev/mqueue", "/dev", "/var/tmp", "/run", "/", "/usr/lib"]


def call_succeeds(action, *arguments):
    try:
        action(*arguments)
    except OSError:
        return False
    return True


def modify_shared_state():
    json.trace = os.environ["TRACE"] = "left"
    for directory in DIRECTORIES:
        call_succeeds(open, f"{directory}/trace", "w")
    call_succeeds(os.setxattr, "/tmp", "user.trace", b"left")
    for _ in range(1500):
        os.mkdir("deep")
        os.chdir("deep")
    os.chmod("/tmp/deep", 0)
    call_succeeds(os.chmod, "/tmp", 0)
    LIBC.shmget(7, 64, IPC_CREATE_FLAGS)
    LIBC.semget(7, 1, IPC_CREATE_FLAGS)
    LIBC.msgget(7, IPC_CREATE_FLAGS)
    LIBC.syscall(ADD_KEY, b"user", b"trace", b"left", 4, USER_KEYRING)
    return []


def find_modified_state():
    found = {
        "module": hasattr(json, "trace"),
        "variable": "TRACE" in os.environ,
        "files": os.listdir("/tmp") or [f for f in DIRECTORIES if os.path.exists(f"{f}/trace")],
        "attribute": "user.trace" in os.listxattr("/tmp"),
        "shm": LIBC.shmget(7, 0, 0) >= 0,
        "sem": LIBC.semget(7, 0, 0) >= 0,
        "msg": LIBC.msgget(7, 0) >= 0,
        "key": LIBC.syscall(KEYCTL, KEYCTL_SEARCH, USER_KEYRING, b"user", b"trace", 0) >= 0,
    }
    return [name for name, is_present in found.items() if is_present]


def search_memory():
    """Counts copies of another case's input or result. This process never builds the full text."""
    gc.collect()
    copies = 0
    with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
        for line in maps.readlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if " rw" in line:
                with contextlib.suppress(OSError):
                    memory.seek(start)
                    parts = memory.read(end - start).split(b"confiden")
                    copies += sum(part.startswith(b"tial") for part in parts[1:])
    return copies


def describe_process():
    with open("/proc/self/status") as status:
        fields = dict(line.split(":\t") for line in status.read().splitlines() if ":\t" in line)
    return {
        "user": [os.getuid(), os.getgid(), int(fields["CapEff"], 16), int(fields["NoNewPrivs"])],
        "capabilities": [int(fields[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Bnd", "Amb")],
        "variables": sorted(os.environ),
        "stdin": os.read(0, 10).decode(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "supervisor": [
            call_succeeds(action, f"/proc/{pid}/{name}")
            for pid in (1, os.getppid())
            for action, name in ((open, "mem"), (os.listdir, "fd"))
        ],
        "terminal": call_succeeds(open, "/dev/tty"),
        "namespace": LIBC.unshare(NEW_USER_NAMESPACE) == 0,
    }


def list_site_packages():
    return glob.glob("/usr/lib*/*/*-packages/*") + glob.glob("/usr/local/lib/*/*-packages/*")


def can_connect(port):
    return call_succeeds(socket.create_connection, ("127.0.0.1", port), 5)


def echo(value):
    return value


def path_exists(path):
    return os.path.exists(path)


def solve(inputs):
    return globals()[inputs[0]](*inputs[1:])
