"""Objectives behind a function pointer, and NamedTuples passed by reference."""

import copy
import gc
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import detutor
from detutor.compiler import compiled
from detutor.compiler.linking import link_objective
from detutor.precompile import precompile_common, precompile_remaining
from detutor.problems.problem import wrap_for_python


class Inner(NamedTuple):
    flag: bool
    table: np.ndarray


class Outer(NamedTuple):
    count: int
    empty: tuple
    inner: Inner
    pair: tuple
    scale: np.float32


@compiled
def copy_fields(outer, output):
    flag, table = outer.inner
    output[0], output[1], output[2] = outer.count, flag, table[1, 2]
    output[3], output[4], output[5] = outer.pair[0], len(outer.pair[1]), outer.scale


def test_compiled_code_reads_each_kind_of_field():
    inner = Inner(True, np.arange(6, dtype=np.uint8).reshape(2, 3))
    output = np.empty(6)
    copy_fields(Outer(-7, (), inner, (2.5, np.zeros(9)), np.float32(0.25)), output)
    assert output.tolist() == [-7, 1, 5, 2.5, 9, 0.25]


@pytest.mark.parametrize("name", ["rastrigin", "cancer"])
def test_copy_of_linked_objective_outlives_the_original(name):
    problem = detutor.problem(name)
    x = np.linspace(-1, 1, problem.dimensions)
    duplicate = copy.deepcopy(link_objective(problem.build_objective()))
    gc.collect()
    assert wrap_for_python(duplicate).fitness(x) == problem.fitness(x)


def test_exception_propagates_through_linked_objective():
    problem = detutor.function(lambda x: 1 // int(x[0] > 2), [(0, 1)])
    with pytest.raises(ZeroDivisionError):
        detutor.run(detutor.setup(problem, "rand1", budget=50))


@pytest.mark.slow
def test_cached_code_runs_without_loading_the_compiler():
    precompile_common()
    precompile_remaining()
    code = (
        "import sys; from detutor.precompile import *; precompile_common(); "
        "precompile_remaining(); print('numba.np.linalg' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
