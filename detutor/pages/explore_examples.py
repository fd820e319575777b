"""The Explore page's examples. A test checks each one's note on many seeds."""

from detutor.pages.examples import Example
from detutor.scenes.cursor import create_cursor

ONE_TRIAL = Example(
    "One trial",
    "Step forward to follow one trial through its phases. All of DE is these seven lines.",
    {"np": 10, "f": 0.7, "cr": 0.5, "seed": 276},
    create_cursor(0, "phase"),  # in this seed's first trial, no two points overlap
    free_settings=["np", "f", "cr", "seed", "problem", "rotation"],
)
CONTOUR_MATCHING = Example(
    "Contour matching",
    "Press Play. F never changes, yet the cloud of steps shrinks and turns to fit the valley.",
    {
        "problem": "ellipsoid",
        "rotation": 35,
        "generations": 60,
        "differences": True,
        "zoom": True,
        "trails": False,
    },
    create_cursor(12),
)
PREMATURE_CONVERGENCE = Example(
    "Premature convergence",
    "With a small F, the population loses its diversity before it reaches the optimum.",
    {"problem": "rosenbrock", "np": 10, "f": 0.1, "updating": "generational"},
    create_cursor(5),
)
STAGNATION = Example(
    "Stagnation",
    "These four individuals can make only 24 trials, and all are worse. Lower F to 0.9.",
    {
        "problem": "sphere",
        "np": 4,
        "cr": 1,
        "f": 1.1,
        "start": "cross",
        "tried": True,
        "zoom": True,
    },
    create_cursor(),
)
ROTATION = Example(
    "Rotation and CR",
    "CR 0 moves along one axis at a time, so a rotated valley slows it. Set the rotation to 0.",
    {"problem": "ellipsoid", "rotation": 45, "cr": 1, "pinned": "rand1 np=30 cr=0 f=0.5"},
    create_cursor(25),
)
NO_SELECTION = Example(
    "No selection",
    "Every trial wins, and yet the population shrinks, as the formula says. Now raise F.",
    {
        "problem": "sphere",
        "np": 60,
        "generations": 120,
        "f": 0.01,
        "cr": 1,
        "selection": False,
        "start": "middle",  # the variance formula ignores bounds
        "zoom": True,
        "updating": "generational",
        "trails": False,
    },
    create_cursor(0),
)
UPDATING = Example(
    "Updating",
    "The same Joker twice. Using each successful trial at once beats waiting a generation.",
    {
        "problem": "sphere",
        "dimensions": 10,
        "method": "joker",
        "np": 44,
        "cr": 0.97,
        "f": 0.54,
        "generations": 60,
        "pinned": "joker np=44 cr=0.97 f=0.54 updating=generational",
    },
    create_cursor(15),
)
NICHING = Example(
    "Niching",
    "Plain DE ends on one minimum. In crowding, a trial replaces only the nearest individual.",
    {
        "method": "crowding-de",
        "np": 40,
        "generations": 400,
        "pinned": "rand1 np=40 cr=0.9 f=0.5",
    },
    create_cursor(),
)
BLIND = Example(
    "Blind search",
    "This is all that an optimiser gets to see: one fitness for each evaluation.",
    {"blind": True},
    create_cursor(0),
    free_settings=["guesses", "allowed", "seed"],
)

EXAMPLES = (
    BLIND,
    ONE_TRIAL,
    CONTOUR_MATCHING,
    PREMATURE_CONVERGENCE,
    STAGNATION,
    ROTATION,
    NO_SELECTION,
    NICHING,
)

SPECIATION = Example(
    "Speciation",
    "Parents come from the target's own species. Raise the niche radius, and species merge.",
    {"method": "speciation-de", "np": 80, "f": 0.8},
    create_cursor(15),
)
NEAREST_NEIGHBOUR = Example(
    "DE/nrand/1",
    "The base vector is the target's nearest neighbour, so the population divides into groups.",
    {"method": "nrand1", "np": 80, "f": 0.6},
    create_cursor(15),
)
VARIANTS = (UPDATING, SPECIATION, NEAREST_NEIGHBOUR)  # listed under "More"

LINEAR_CONSTRAINT = "x + y >= 2"
REAL_PROBLEMS = (  # listed under "More"
    Example(
        "Constraints",
        "The shaded region is infeasible. Choose Phase to see Deb's rules decide a selection.",
        {"problem": "sphere", "constraints": LINEAR_CONSTRAINT},
        create_cursor(2),
    ),
    Example(
        "Penalty",
        "Breaking the constraint gains more than this penalty costs. Raise it above 2.",
        {
            "problem": "sphere",
            "constraints": LINEAR_CONSTRAINT,
            "penalty": 1,
            "pinned": "rand1 np=30 f=0.5",
        },
        create_cursor(30),
    ),
    Example(
        "Bounds",
        "A large F throws many trials out. Clamping piles them on the edge. Reflecting does not.",
        {
            "problem": "schwefel",
            "f": 1.2,
            "boundary": "reflect",
            "pinned": "rand1 np=30 cr=0.9 f=1.2 boundary=clamp",
            "tried": True,
            "trails": False,
        },
        create_cursor(3),
    ),
    Example(
        "Integers",
        "Each point is rounded before it is evaluated, so the objective function has flat steps.",
        {"integers": "all", "generations": 40},
        create_cursor(2),
    ),
    Example(
        "Noise",
        "Every evaluation is a little wrong. The believed best keeps falling. Does the true one?",
        {"problem": "sphere", "noise": 3},
        create_cursor(40),
    ),
    Example(
        "L-SHADE",
        "It learns F and CR from successful trials, archives replaced targets, and reduces NP.",
        {"problem": "rastrigin", "shift": 1, "method": "lshade", "np": 36, "trails": False},
        create_cursor(8),
    ),
)
