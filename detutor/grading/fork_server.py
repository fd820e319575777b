"""The main module of a sandbox on Linux: it loads the libraries once, and forks each kernel.

It runs one kernel at a time, and never sees a student's code, which goes straight to the fork.
Its standard input is a socket, whose other end is `kernel_hosts.ForkingHost`.
"""

import ctypes
import gc
import os
import resource
import signal
import socket
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import detutor
from detutor.grading.runner import Runner, serve

_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36  # from linux/prctl.h
_STATE_FILES = ("self/oom_score_adj", "keys", "sysvipc/msg", "sysvipc/sem", "sysvipc/shm")


def serve_forks() -> None:
    """Fork a kernel for each request, until the grader exits or a kernel leaves a trace."""
    control = socket.socket(fileno=os.dup(0))
    runner, prctl = Runner(), ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # a kernel's orphans stay descendants
    # A kernel cannot trace a process that is not dumpable, or signal a process 1 with no handler.
    if prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0):
        raise OSError("prctl(PR_SET_DUMPABLE) failed")
    interrupt_handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    initial_state, loaded_names = _read_shared_state(), set[str]()
    while _read_shared_state() == initial_state:
        control.send(b"ready")
        request, descriptors, _, _ = socket.recv_fds(control, 1000, 2)
        if not descriptors:
            os._exit(0)  # finalizing the libraries would take long
        for name in set(request.decode().split()) - loaded_names:
            _preload_module(name)
            loaded_names.add(name)
        gc.freeze()  # a collection in the fork would copy every page
        if not (process_id := os.fork()):
            try:
                gc.enable()
                control.close()
                os.setsid()
                prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
                signal.signal(signal.SIGINT, interrupt_handler)
                for target, descriptor in enumerate(descriptors):
                    os.dup2(descriptor, target)
                    os.close(descriptor)
                serve(runner)
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
        _reap_descendants(process_id, control)


def _preload_module(name: str) -> None:
    if name == "detutor":
        detutor.run(detutor.setup("sphere", "rand1", budget=10))  # loads Numba's registries
    else:
        import_module(name)


def _reap_descendants(kernel_id: int, control: socket.socket) -> None:
    """Send the kernel's exit status, and return once none of its processes is left."""
    with suppress(ChildProcessError):
        while True:
            process_id, status = os.wait()
            if process_id == kernel_id:
                control.send(b"%d" % os.waitstatus_to_exitcode(status))


def _read_shared_state() -> list[object]:
    """Return what a kernel can change for the next one, apart from its files."""
    limits = [value for name, value in vars(resource).items() if name.startswith("RLIMIT_")]
    state: list[object] = [*map(resource.getrlimit, limits), os.sched_getaffinity(0)]
    state += [os.sched_getscheduler(0), os.getpriority(os.PRIO_PROCESS, 0)]
    for name in _STATE_FILES:
        with suppress(OSError):  # Linux can be built without them
            state.append(Path("/proc", name).read_bytes())
    return state
