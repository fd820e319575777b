"""Importing this module preloads a kernel process: libraries, compiled code and thumbnails."""

import gc
import signal

if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C while loading prints no traceback

# Every kernel would otherwise import these as it starts.
import ipykernel.debugger  # noqa: F401
import IPython.core.debugger
import IPython.core.oinspect
import IPython.extensions.storemagic  # noqa: F401
import psutil  # noqa: F401

import detutor.course.lesson
import detutor.optimizers.custom.registration
import detutor.server.kernel_app
import detutor.ui.app  # noqa: F401
from detutor.compiler import print_compilation_notice
from detutor.course.quiz import load_questions
from detutor.precompile import needs_precompilation, precompile_common
from detutor.ui.controls.thumbnails import build_thumbnail_css

if not needs_precompilation():  # otherwise kernels load the code lazily, as it is compiled
    with print_compilation_notice():
        precompile_common()
    build_thumbnail_css()
load_questions()
gc.freeze()  # garbage collection would write to, and so copy, pages that forked kernels share
