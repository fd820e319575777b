"""The scenes of a bundled lesson that are the same for every student, shared between kernels.

The first kernel that needs a scene computes it and writes it to a file, which the others read.
The files are in a private temporary directory, which exists for as long as the server runs.
"""

import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from detutor.core.atomic_io import write_atomically
from detutor.core.cancellation import check_cancelled
from detutor.course.editions import compute_digest
from detutor.scenes.primitives import Scene, TrialSteps

POLL_INTERVAL = 0.05  # seconds


@dataclass(frozen=True)
class SceneCache:
    directory: Path

    def load_scene(self, key: str, build_scene: Callable[[], Scene]) -> Scene:
        """Return the scene `key`. Call `build_scene` only if no kernel has stored it yet."""
        path = self.directory / compute_digest(key)
        try:
            self.directory.mkdir(exist_ok=True)
            while not path.exists():
                # One lock for the whole lesson, so that a class occupies one core with it.
                with suppress(Timeout), FileLock(self.directory / "lock", timeout=0):
                    if not path.exists():
                        _write_scene(path, scene := build_scene())
                        return scene
                time.sleep(POLL_INTERVAL)
                check_cancelled()
            return _read_scene(path, build_scene)
        except OSError:  # the disk is full, or the system has cleared its temporary files
            return build_scene()


def _write_scene(path: Path, scene: Scene) -> None:
    step_counts = (scene.steps.counts, scene.steps.phases) if scene.steps else None
    write_atomically(path, pickle.dumps((replace(scene, steps=None), step_counts)))


def _read_scene(path: Path, build_scene: Callable[[], Scene]) -> Scene:
    """Single trials need the run itself, which is repeated when the first one is requested."""
    scene, step_counts = pickle.loads(path.read_bytes())
    if not step_counts:
        return scene
    build_scene_once = cache(build_scene)

    def explain_trial(frame: int, trial_index: int, phase: int) -> Scene:
        steps = build_scene_once().steps
        assert steps
        return steps.explain(frame, trial_index, phase)

    counts, phases = step_counts
    return replace(scene, steps=TrialSteps(counts, phases, explain_trial))
