"""The seed of every random stream: a root seed followed by a NumPy spawn key.

Links store root seeds, so a spawn key must never change. A new kind of stream takes an unused tag
after `_TAG_MARKER`, which no index can reach.
"""

Seed = int | tuple[int, ...]

_TAG_MARKER = 2**32 - 1


def derive_run_seed(seed: int, run_index: int) -> tuple[int, ...]:
    """For the runs of `repeat`, a race, a sweep cell and a validation. A bare seed is run 0."""
    return seed, run_index


def derive_duplicate_seed(seed: int, run_index: int, duplicate_index: int) -> Seed:
    """For the second or a later occurrence of one setup in a race."""
    return seed, run_index, duplicate_index, 0, 0


def derive_lus_seed(seed: int, restart_index: int) -> Seed:
    return seed, restart_index, 0


def derive_manual_tuning_seed(seed: int, run_index: int) -> Seed:
    return seed, run_index, 1


def derive_tuning_run_seed(
    seed: int, restart_index: int, candidate_index: int, run_index: int
) -> Seed:
    """It depends on the indices alone, so skipping one run changes no other."""
    return seed, restart_index, candidate_index, run_index


def derive_hidden_landscape_seed(seed: int) -> Seed:
    """The only collision: it equals the seed of the first tuning run. No experiment uses both."""
    return seed, 0, 0, 0


def derive_pattern_noise_seed() -> Seed:
    """Constant, so that every run gets the same noisy points."""
    return derive_run_seed(0, 0)


def derive_reference_search_seed(search_index: int) -> Seed:
    """For the samples and searches that estimate the reference optimum of a problem."""
    return 0, search_index, _TAG_MARKER, 1, 0, 0


def derive_bbob_seed(seed: Seed, function_index: int, instance: int) -> Seed:
    """Each BBOB problem has a separate stream, so that their results are independent."""
    prefix = seed if isinstance(seed, tuple) else derive_run_seed(seed, 0)
    return *prefix, function_index, instance, _TAG_MARKER, 2


def derive_pilot_search_seed() -> Seed:
    """Constant, so that the search ranges of a curve fit depend only on its data and model."""
    return 0, 0, _TAG_MARKER, 3, 0, 0


def derive_minibatch_seed() -> Seed:
    """Constant, so that all runs with a gradient step share the shuffled copy of their rows."""
    return 0, 0, _TAG_MARKER, 11, 0, 0


def derive_episode_seed(is_test: bool) -> Seed:
    """Constant, so that every run on the cart-pole gets the same starting states."""
    return 0, int(is_test), _TAG_MARKER, 7, 0, 0
