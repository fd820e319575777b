import ast
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from filelock import FileLock

import detutor
from detutor.core.cancellation import Cancelled, cancel_on
from detutor.course import catalog
from detutor.course.lesson import pictures, predict, sliders
from detutor.course.lesson_renderer import is_runnable_cell
from detutor.course.widgets import Demo
from detutor.scenes.encoding import EncodedScene, encode_scene
from detutor.server import handlers
from detutor.server.scene_cache import SceneCache


def build_run_scene(f=0.5, landscape="sphere"):
    return pictures.run(detutor.setup(landscape, "rand1", {"np": 10, "f": f}, budget=50))


def encode_json(scene):
    return encode_scene(scene, EncodedScene()).json


def test_concurrent_readers_build_scene_once(tmp_path):
    build_scene = Mock(side_effect=build_run_scene)
    with ThreadPoolExecutor(4) as pool:
        scenes = list(pool.map(SceneCache(tmp_path).load_scene, ["key"] * 4, [build_scene] * 4))
    assert build_scene.call_count == 1
    assert list(map(encode_json, scenes)) == [encode_json(build_run_scene())] * 4


def test_cached_scene_explains_trials(tmp_path):
    built, cached = (SceneCache(tmp_path).load_scene("key", build_run_scene) for _ in range(2))
    expected = encode_json(built.steps.explain(1, 2, 3))
    assert encode_json(cached.steps.explain(1, 2, 3)) == expected


def test_waiting_for_another_kernel_can_be_cancelled(tmp_path):
    (stop_event := threading.Event()).set()
    with FileLock(tmp_path / "lock"), cancel_on(stop_event), pytest.raises(Cancelled):
        SceneCache(tmp_path).load_scene("key", build_run_scene)


def test_scene_is_built_without_usable_directory(tmp_path):
    assert SceneCache(tmp_path / "removed" / "scenes").load_scene("key", build_run_scene).panels


def test_demo_starts_when_revealed_and_shares_only_menu_choices(tmp_path, monkeypatch):
    monkeypatch.setattr(Demo, "scene_cache", SceneCache(tmp_path))
    demo = sliders(build_run_scene, f=0.5, landscape=["sphere", "ackley"])
    question = predict("cr-zero", then=demo)
    assert demo.wait().player.scene is None
    question.buttons[0].click()
    assert demo.wait().player.scene and demo.storage.kept == {}  # stored work is not overwritten
    demo.set(landscape="ackley").wait().set(f=0.6).wait()
    assert len([path for path in tmp_path.iterdir() if path.name != "lock"]) == 2


@pytest.mark.parametrize("is_bundled", [True, False])
def test_only_bundled_lesson_has_cache_and_edit_replaces_it(tmp_path, monkeypatch, is_bundled):
    source = catalog.get_lesson("1-one-trial").path.read_text(encoding="utf-8")
    lesson = catalog.Lesson(tmp_path / "edited.ipynb", "Edited", "")
    monkeypatch.setattr(catalog.Lesson, "is_bundled", is_bundled)
    monkeypatch.setattr(catalog, "_select_lessons", lambda _: [lesson])
    monkeypatch.setattr(handlers, "get_context", lambda _: context)
    context, directories = Mock(**{"session_manager.kernels.connection_dir": tmp_path}), []
    for seed in "seed=276", "seed=276", "seed=277":
        lesson.path.write_text(source.replace("seed=276", seed), encoding="utf-8")
        request = SimpleNamespace(path="/lessons/edited")
        handler = SimpleNamespace(request=request, base_url="/", scene_cache_directory=None)
        handlers.select_notebook(handler, None, "")
        directories.append(handler.scene_cache_directory)
    first, repeated, edited = directories
    assert first == repeated != edited if is_bundled else directories == [None] * 3


@pytest.mark.parametrize("lesson", catalog.list_lessons(), ids=lambda lesson: lesson.name)
def test_bundled_lesson_defines_each_name_in_one_cell(lesson):
    """A deferred scene is computed after all cells, so a later cell must not rebind its names."""
    cell_counts = Counter()
    for cell in filter(is_runnable_cell, lesson.load_notebook()["cells"]):
        names = set()
        for statement in ast.parse(cell["source"]).body:
            if isinstance(statement, ast.FunctionDef):
                names.add(statement.name)
            elif isinstance(statement, ast.Assign | ast.If):
                assignments = (n for n in ast.walk(statement) if isinstance(n, ast.Assign))
                names |= {ast.unparse(node.targets[0]) for node in assignments}
        cell_counts.update(names)
    assert [name for name, count in cell_counts.items() if count > 1] == []
