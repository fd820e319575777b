"""`compute_fingerprint`: an edit changes it if, and only if, it can change the function's value."""

import re
import sys

import pytest

from detutor.optimizers.fingerprint import compute_fingerprint

TEMPLATE = """
import functools, logging, os, subprocess, sys, threading, time
import numpy as np
calls, count, LIMIT, logger = [], 0, {limit}, logging.getLogger("user")
{definitions}
def evaluate(x):
    global count
    {before}
    y = x - 1
    value = float((y * y).sum()) + {term}
    {after}
    return value
"""


def compute_cell_fingerprint(**fields):
    fields = {"limit": 1, "definitions": "", "before": "", "after": "", "term": "0"} | fields
    namespace = {"__name__": "__main__"}
    exec(TEMPLATE.format(**fields), namespace)
    return compute_fingerprint(namespace["evaluate"])


@pytest.mark.parametrize(
    "statement",
    [
        "# a comment\n\n",
        '"""A docstring."""',
        "print(x, LIMIT)",
        'print(f"{time.time():.1f} {np.round(x, 3)!r}",\n          flush=True, file=sys.stderr)',
        'logger.info("x = %s", x.tolist())',
        "calls.append(x.copy())",
        "count += 1\n    if count % LIMIT == 0 and count > 3:\n        print(count)",
        "if len(calls) > LIMIT:\n        raise RuntimeError(f'call {len(calls)}')",
        "if os.getenv('STOP'):\n        os._exit(1)",
        "assert np.isfinite(x).all(), x",
        "start = time.perf_counter()\n    time.sleep(LIMIT)\n    print(time.time() - start)",
    ],
)
@pytest.mark.parametrize("position", ["before", "after"])
def test_statement_without_effect_on_value_is_ignored(statement, position):
    assert compute_cell_fingerprint(**{position: statement}, limit=2) == compute_cell_fingerprint()


CLASS = "class Model:\n    {}\n    def {}: return 1 + @\nmodel = Model()"


@pytest.mark.parametrize(
    "fields",
    [
        {"term": "100 * (x[0] > @)"},
        {"term": "LIMIT", "limit": "@"},
        {"term": "sum([LIMIT * each for each in x])", "limit": "@"},
        {"after": "if x[0] > @:\n        value = 1e9"},
        {"after": "if x[0] > @:\n        print(x)\n        return 1e9"},
        {"after": "value = max(value, @)"},
        {"after": "value += @"},
        {"before": "view = x[:1]\n    view += @"},
        {"before": "view = x[:1]\n    view[0] = @"},
        {"before": "np.round(x, @, out=x)"},
        {"before": "x.clip(0, @, x)"},
        {"before": "k = @", "term": "eval('k')"},
        {"before": "result = subprocess.run(['solver', '@'])"},
        {"before": "print(x, @, file=open('input.txt', 'w'))"},
        {"before": "print(x, @, file=calls)"},
        {"before": "terms = []\n    terms.append(@)", "term": "sum(terms)"},
        {"before": "calls.append(@)", "term": "f()", "definitions": "f = lambda: calls[-1]"},
        {"before": "count = @", "term": "f()", "definitions": "f = lambda: count"},
        {
            "definitions": "def check(x):\n    if x[0] > @:\n        raise ValueError",
            "before": "try:\n        check(x)\n    except ValueError:\n        return 1e9",
        },
        {"term": "f(x)", "definitions": "def f(x, k=@): return k"},
        {"term": "f(1)", "definitions": "f = functools.cache(lambda x: @)"},
        {"term": "f(x)", "definitions": "f = np.vectorize(lambda x: @)"},
        {"term": "f(x)", "definitions": "f = functools.partial(np.sum, initial=@)"},
        {"term": "terms[-1](x)", "definitions": "terms = [0] * 99 + [lambda x: @]"},
        {"term": "data[0]", "definitions": "data = [threading.Lock(), *range(99), @]"},
        {"term": "data[0]", "definitions": "data = np.append(np.zeros(10**4), @)[::2]"},
        {
            "term": "graph[0][0]",
            "definitions": "graph = [[@] for _ in range(30)]\nfor node in graph: node += graph",
        },
        {"term": "model.k", "definitions": CLASS.format("@property", "k(self)")},
        {"term": "model.f()", "definitions": CLASS.format("@classmethod", "f(cls)")},
        {"term": "model.f()", "definitions": CLASS.format("__slots__ = ()", "f(self)")},
    ],
    ids=lambda fields: " ".join(" ".join(fields.values()).split())[:50],
)
def test_edit_with_effect_on_value_is_detected(fields):
    first, repeated, second = (
        compute_cell_fingerprint(
            **{key: re.sub("@(?![a-z])", digit, text) for key, text in fields.items()}
        )
        for digit in "223"
    )
    assert first == repeated != second


def test_module_that_function_imports_is_followed(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "user_simulator.py").write_text("MESH = 1\ndef run(x):\n    return MESH * x")
    fields = {"before": "from user_simulator import run", "term": "run(x)"}
    original = compute_cell_fingerprint(**fields)
    sys.modules["user_simulator"].MESH = 2
    assert compute_cell_fingerprint(**fields) != original
    del sys.modules["user_simulator"]
