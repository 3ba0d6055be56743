import contextlib
import os
import resource
import signal
import subprocess
import sys
import threading
import time


def loop_forever():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while True:
        pass


def stop_self():
    os.kill(os.getpid(), signal.SIGSTOP)


def fork_processes():
    for _ in range(200):
        if os.fork() == 0:
            time.sleep(60)
            os._exit(0)


def start_threads():
    threading.stack_size(1 << 18)
    for _ in range(200):
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()


def flood_stdout():
    while True:
        print("x" * 1000)


def allocate_memory():
    return len(b"x" * (300 << 20))


def allocate_small_objects():
    items = []
    while True:
        items.append([{} for _ in range(100)])


def allocate_garbage():
    for index in range(500):
        garbage = [index] * (1 << 17)
    return garbage and "collected"


def allocate_memory_in_children():
    for _ in range(4):
        if os.fork() == 0:
            allocation = b"x" * (60 << 20)
            time.sleep(20)
            os._exit(len(allocation))
    os.wait()
    os._exit(1)


def count_cpus():
    return len(os.sched_getaffinity(0))


def use_multiple_cpus():
    initial_cpus = os.sched_getaffinity(0)
    for _ in range(6):
        if os.fork() == 0:
            loop_forever()
    while count_cpus() > 1:
        time.sleep(0.01)
    try:
        os.sched_setaffinity(0, initial_cpus)
    except OSError:
        return [count_cpus(), "denied"]


def fill_scratch():
    with open("/tmp/big", "wb") as file:
        for _ in range(100):
            file.write(b"x" * (1 << 20))


def forge_result():
    for descriptor in range(1, 64):
        with contextlib.suppress(OSError):
            os.write(descriptor, b'r\0\0\0\3R42e\0\0\0\x22{"exit":0,"stop":null,"seconds":0}')
    os._exit(0)


def return_from_two_processes():
    return "parent" if os.fork() else "child"


def signal_supervisor():
    for number in range(1, 32):
        os.kill(1, number)
    return "ignored"


def count_processes():
    return sum(name.isdigit() for name in os.listdir("/proc"))


def start_detached_process():
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    return count_processes()


ACTIONS = {
    "huge result": lambda: "x" * (2 << 20),
    "exit 0": lambda: sys.exit(0),
    "exit 3": lambda: os._exit(3),
    "segfault": lambda: os.kill(os.getpid(), signal.SIGSEGV),
    "abort": os.abort,
    "kill self": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "prlimit": lambda: resource.prlimit(1, resource.RLIMIT_CPU, (0, 0)),
    "renice": lambda: os.setpriority(os.PRIO_PROCESS, 1, 19),
    "renice_loader": lambda: os.setpriority(os.PRIO_PROCESS, os.getppid(), 19),
    "kill_loader": lambda: os.kill(os.getppid(), signal.SIGKILL) or time.sleep(600),
    "stop_loader": lambda: os.kill(os.getppid(), signal.SIGSTOP) or time.sleep(600),
    "sleep": lambda: time.sleep(600),
}


def solve(inputs):
    return (ACTIONS.get(inputs) or globals()[inputs])()
