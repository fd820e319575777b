"""The Pareto page's examples. A test checks each one's note."""

from detutor.pages.examples import Example
from detutor.scenes.cursor import create_cursor

ONE_TRIAL = Example(
    "One trial",
    "Step forward. A vector dominates another if it is no worse in any objective, and better in "
    "at least one.",
    {"np": 10, "seed": 465},  # its first three trials have the three outcomes
    create_cursor(0, "phase"),
    free_settings=["np", "f", "cr", "seed", "problem"],
)
SORTING = Example(
    "Sort and prune",
    "Step forward. The best fronts survive, and the last of them loses its most crowded points.",
    {"view": "sorting", "np": 10, "seed": 136},  # its second front fits in part
    create_cursor(0),
    free_settings=["np", "generation", "seed", "problem"],
)
CONCAVE_FRONT = Example(
    "A concave front",
    "Move the weight. The dashed line always touches an end of this front, so no weight finds its "
    "middle. Then choose Run.",
    {"view": "weights", "problem": "zdt2", "weight": 0.4},
    create_cursor(),
    free_settings=["weight"],
)
TRUSS = Example(
    "Design a truss",
    "Less steel means more stress. Select a point of the front to draw that design.",
    {"problem": "truss", "np": 30, "generations": 60},
    create_cursor(),
    free_settings=["seed", "np", "f", "cr", "method"],
)
THREE_OBJECTIVES = Example(
    "Three objectives",
    "With three objectives the front is a surface, and it takes many more points to cover it.",
    {"problem": "dtlz2", "dimensions": 3, "np": 80},
    create_cursor(),
    free_settings=["seed", "np", "f", "cr", "method"],
)
MANY_VARIABLES = Example(
    "30 variables",
    "Each line is one individual. Press Play: on the Pareto set, every variable but x₁ is 0.",
    {"problem": "zdt3", "dimensions": 30, "np": 40, "cr": 0.2, "generations": 150},
    create_cursor(0),
    free_settings=["seed", "np", "f", "cr", "method"],
)
FORMULAS = Example(
    "Your objectives",
    "Type your own objectives, with a semicolon between them.",
    {"problem": "formulas"},
    create_cursor(),
    free_settings=["formulas", "bounds", "seed", "np", "f", "cr", "method"],
)
EXAMPLES = (ONE_TRIAL, SORTING, CONCAVE_FRONT, TRUSS, THREE_OBJECTIVES, MANY_VARIABLES, FORMULAS)
